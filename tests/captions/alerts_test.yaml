# For `promtool test rules`: each alert fires on its trouble, and none on a healthy process.
rule_files: [../../deploy/monitoring/caption-alerts.yaml]
tests:
  - name: healthy, with an advert, one lost connection and losses long ago
    interval: 15s
    input_series:
      - {series: 'virgule_captions_ready{instance="a"}', values: 1x100}
      - {series: 'virgule_captions_silence_seconds{stream="news"}', values: 0x77 15 30 45}
      - {series: 'virgule_captions_output_up{output="encoder",stream="news"}', values: 1x78 0 1}
      - {series: 'virgule_captions_output_refusals_total{output="encoder",stream="news"}', values: 3x100}
      - {series: 'virgule_captions_output_dropped_words_total{output="encoder"}', values: 7x100}
      - {series: 'virgule_captions_input_losses_total{instance="a"}', values: 1x100}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}

  - name: everything wrong
    interval: 15s
    input_series:
      - {series: 'virgule_captions_ready{instance="a"}', values: 0x20}
      - {series: 'virgule_captions_silence_seconds{stream="news"}', values: 0+15x20}
      - {series: 'virgule_captions_output_up{output="encoder",stream="news"}', values: 0x20}
      - {series: 'virgule_captions_output_refusals_total{output="encoder",stream="news"}', values: 0+7x20}
      - {series: 'virgule_captions_output_dropped_words_total{output="encoder"}', values: 0+9x20}
      - {series: 'virgule_captions_input_losses_total{instance="a"}', values: 1x20}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="VirguleCaptionsDown"}', value: 1}
          - {labels: '{alertname="VirguleStreamSilent"}', value: 1}
          - {labels: '{alertname="VirguleOutputFailing"}', value: 1}
          - {labels: '{alertname="VirguleEncoderRefusing"}', value: 1}
          - {labels: '{alertname="VirguleOutputDropping"}', value: 1}
          - {labels: '{alertname="VirguleUpdatesLost"}', value: 1}

  - name: no process
    interval: 15s
    input_series: []
    alert_rule_test:
      - alertname: VirguleCaptionsDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Captions are not live; the process is gone, or its /readyz says why."}
