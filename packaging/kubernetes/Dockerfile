# From the repository's root: docker build -f packaging/kubernetes/Dockerfile -t hotwalk .
FROM debian:12-slim AS build
COPY . /source
WORKDIR /source
RUN apt-get update && packaging/install-packages build && make clean && make -j"$(nproc)"

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
        ca-certificates libbpf1 libcurl4 libelf1 libevent-extra-2.1-7 libjansson4 libncursesw6 \
        libunistring2 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/build/hotwalk /usr/local/bin/hotwalk
ENTRYPOINT ["hotwalk"]
CMD ["serve"]
