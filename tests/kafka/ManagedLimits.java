import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses the topic settings that a managed service refuses, for topics named after that service. */
public class ManagedLimits implements CreateTopicPolicy {
    private static final long MIB = 1 << 20;
    private static final Set<String> MSK_SERVERLESS_SETTINGS =
            Set.of("cleanup.policy", "compression.type", "max.message.bytes", "retention.bytes", "retention.ms");

    @Override
    public void validate(RequestMetadata request) {
        request.configs().forEach((name, value) -> {
            if (request.topic().startsWith("confluent") && !confluentAllows(name, value)
                    || request.topic().startsWith("msk") && !mskAllows(name, value)) {
                throw new PolicyViolationException(name + "=" + value + " is not allowed");
            }
        });
        if (request.topic().startsWith("replicated") && request.replicationFactor() != 3) {
            throw new PolicyViolationException("Topic replication factor must be 3");
        }
    }

    private static boolean confluentAllows(String name, String value) {
        return switch (name) {
            case "max.message.bytes" -> Long.parseLong(value) <= 8 * MIB;
            case "segment.bytes" -> Long.parseLong(value) >= 50 * MIB;
            case "segment.ms" -> Long.parseLong(value) >= 600_000;
            default -> !name.equals("min.cleanable.dirty.ratio");
        };
    }

    private static boolean mskAllows(String name, String value) {
        return switch (name) {
            case "max.message.bytes" -> Long.parseLong(value) <= 8 * MIB;
            case "retention.ms" -> Long.parseLong(value) <= 86_400_000;
            default -> MSK_SERVERLESS_SETTINGS.contains(name);
        };
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
}
