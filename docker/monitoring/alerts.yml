groups:
  - name: ddcf
    rules:
      - alert: ServiceDown
        expr: up{job="ddcf"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The API does not answer, or refuses the read key." }

      - alert: DatabaseDown
        expr: ddcf_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The API cannot reach its database, and answers 503." }

      - alert: NoModel
        expr: up{job="ddcf"} == 1 unless on (instance) ddcf_model_info
        for: 30m
        labels: { severity: critical }
        annotations: { summary: "No model is being served. Read the trainer's log." }

      - alert: ModelDoesNotLoad
        expr: increase(ddcf_model_load_failures_total[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: "The active model's files are missing or damaged. Read the API's log." }

      - alert: ServerErrors
        expr: >
          sum(rate(ddcf_request_duration_seconds_count{status=~"5.."}[5m]))
          / sum(rate(ddcf_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "More than 1% of the requests fail or are turned away." }

      - alert: SlowReads
        expr: >
          histogram_quantile(0.99, sum by (le) (rate(ddcf_request_duration_seconds_bucket{method="GET"}[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "More than 1% of the reads take over 250 ms. Add workers or replicas." }

      - alert: RedisFailing
        expr: rate(ddcf_redis_errors_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Redis fails. Answers stay right, but the database does more work." }

      - alert: TrainingFails
        expr: ddcf_training_failing == 1
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "The last training failed, or its model was held back. Run `ddcf status`." }

      - alert: TrainingStopped
        expr: time() - ddcf_training_last_success_timestamp_seconds > 2 * ddcf_training_interval_seconds + 6 * 3600
        labels: { severity: warning }
        annotations: { summary: "No scheduled training has ended well for two intervals. Run `ddcf status`." }
