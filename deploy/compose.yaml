# Kafka, a worker and the live page on one machine:  docker compose -f deploy/compose.yaml up --build
# Recognisers send to 127.0.0.1:9092, and the page is at http://127.0.0.1:8000.

x-virgule: &virgule
  image: virgule:cpu
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 10s
      retries: 12

  worker:
    <<: *virgule
    # Only this service builds the image: two builds of one tag would collide.
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: cpu
    command: [serve, --broker, "kafka:19092", --web-port, "8080"]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/readyz')"]
      interval: 5s
      timeout: 5s
      start_period: 60s

  page:
    <<: *virgule
    pull_policy: never
    command: [captions, --broker, "kafka:19092", --web-host, 0.0.0.0, --web-port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      worker: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 5s
      timeout: 5s
      start_period: 30s

volumes:
  kafka:
