# Parca scrapes hotwalk: parca --config-path=parca.yaml
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: hotwalk
    scrape_interval: 10s
    static_configs:
      - targets: ["127.0.0.1:16384"]
    # Parca drops the labels of samples, so the process becomes the root frame.
    params:
      group-by: [process]
    # For a server with --token-file:
    # authorization:
    #   credentials_file: /etc/hotwalk/token
    profiling_config:
      pprof_config:
        process_cpu:
          enabled: true
          delta: true
          path: /debug/pprof/cpu
        # For a server with --mode cpu,wall,heap:
        # wall:
        #   enabled: true
        #   delta: true
        #   path: /debug/pprof/wall
        # live_heap:
        #   enabled: true
        #   path: /debug/pprof/live
        memory:
          enabled: false
        block:
          enabled: false
        mutex:
          enabled: false
        goroutine:
          enabled: false
