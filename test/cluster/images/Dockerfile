# The images that the embedded cluster needs besides the operator's. Each stage is one image.
ARG DEBIAN_IMAGE=docker.io/library/debian:bookworm-slim
ARG NODE_IMAGE=docker.io/library/node:26-bookworm-slim

FROM ${NODE_IMAGE} AS node

# Like most public images, it has no passwd entry for the UID that workspaces run as.
FROM ${DEBIAN_IMAGE} AS workspace
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl git git-lfs openssh-client procps \
  && rm -rf /var/lib/apt/lists/*
CMD ["bash"]

FROM workspace AS toolbox
# The empty file keeps the package from making an RSA key, which takes seconds.
RUN touch /etc/ssh/ssh_host_rsa_key && apt-get update \
  && apt-get install --yes --no-install-recommends busybox catatonit libatomic1 mount openssh-server \
  && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*
# Debian's static busybox crashes when it resolves a name, so take the dynamic one and its libraries.
RUN mkdir -p /busybox/bin && mkdir -m 1777 /busybox/tmp \
  && cp --parents --dereference $(ldd /bin/busybox | grep -o '/[^ ]*') /busybox \
  && cp /bin/busybox /busybox/bin/ \
  && for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "/busybox/bin/$applet"; done
COPY --from=node /usr/local/bin/node /usr/local/bin/

# The git server and the volume provisioner.
FROM toolbox AS services
COPY . /opt/services/
RUN git config --system user.name "Example Author" \
  && git config --system user.email author@example.com \
  && git config --system init.defaultBranch main \
  && git config --system http.receivepack true \
  && sh /opt/services/make-example-repo.sh /srv/git/example.git
WORKDIR /srv/git

# A shell and no git.
FROM scratch AS busybox
COPY --from=toolbox /busybox /
ENV PATH=/bin
CMD ["sh"]

# No shell at all. As a pod's sandbox it reaps orphans, as Kubernetes' own pause image does.
FROM scratch AS pause
COPY --from=toolbox /usr/bin/catatonit /pause
USER 65535
ENTRYPOINT ["/pause", "-P"]
