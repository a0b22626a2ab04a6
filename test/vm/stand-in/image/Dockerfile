# The stand-in's controller, and the light guest. ../../install.ts adds main.mjs.
ARG SERVICES_IMAGE

FROM ${SERVICES_IMAGE}
# The light guest has no root. What a VM's account would change with sudo is its own, and on its disk.
RUN useradd --uid 1000 --no-create-home --home-dir /workspace/.machine/home --shell /bin/bash envop \
  && rm -r /etc/ssh && ln -s /workspace/.machine/ssh /etc/ssh \
  && chmod 1777 /run
COPY --chmod=755 sudo /usr/local/bin/
COPY light-guest.sh main.mjs /opt/stand-in/
