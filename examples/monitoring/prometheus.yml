# Scrapes a cluster that `bobbin init` has secured. For `bobbin up`, use the
# scheme http, and leave tls_config out.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: bobbin-manager
    scheme: https
    tls_config: {ca_file: /etc/bobbin/ca.pem}
    authorization: {credentials_file: /etc/prometheus/bobbin.token}
    static_configs:
      - targets: ["rm1:8088", "rm2:8088", "rm3:8088"]

  - job_name: bobbin-node
    scheme: https
    tls_config: {ca_file: /etc/bobbin/ca.pem}
    authorization: {credentials_file: /etc/prometheus/bobbin.token}
    static_configs:
      - targets: ["worker1:8042", "worker2:8042"]
