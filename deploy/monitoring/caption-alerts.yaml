# Prometheus rules for `virgule captions --web-port`. docs/captions.md says what to do about each alert.
groups:
  - name: virgule-captions
    rules:
      - alert: VirguleCaptionsDown
        expr: absent(virgule_captions_ready) or virgule_captions_ready == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Captions are not live; the process is gone, or its /readyz says why."}

      - alert: VirguleStreamSilent
        expr: virgule_captions_silence_seconds > 60
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stream }} has had no word for over a minute."}

      - alert: VirguleOutputFailing
        expr: virgule_captions_output_up == 0
        for: 15s
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.output }} output of {{ $labels.stream }} cannot be reached."}

      - alert: VirguleEncoderRefusing
        expr: virgule_captions_output_up == 0 and increase(virgule_captions_output_refusals_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "The encoder at {{ $labels.target }} refuses {{ $labels.stream }}'s captions."}

      - alert: VirguleOutputDropping
        expr: increase(virgule_captions_output_dropped_words_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.output }} output has dropped words that were too late."}

      - alert: VirguleUpdatesLost
        # A loss is often found at the start, before the first scrape, where increase() cannot see it.
        expr: >-
          virgule_captions_input_losses_total > 0
          unless virgule_captions_input_losses_total offset 15m == virgule_captions_input_losses_total
        labels: {severity: critical}
        annotations: {summary: "Updates were lost before {{ $labels.instance }} read them; see its log."}
