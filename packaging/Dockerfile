# The image of daemonset.yml. Its context is a folder with a release's root for each architecture.
FROM scratch
ARG TARGETARCH
ADD wbtrace-*-root-${TARGETARCH}.tar.gz /
ENV PATH=/usr/bin
ENTRYPOINT ["wbtrace"]
