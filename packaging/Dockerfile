# The image of daemonset.yml. Its context is a folder with the package, made on Debian 12.
FROM debian:12-slim
COPY wbtrace_*.deb /tmp/
RUN apt-get update && apt-get install --yes --no-install-recommends /tmp/wbtrace_*.deb \
    && rm -r /tmp/wbtrace_*.deb /var/lib/apt/lists
ENTRYPOINT ["wbtrace"]
