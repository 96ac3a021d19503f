apiVersion: 1
providers:
  - { name: ddcf, type: file, options: { path: /etc/grafana/dashboards } }
