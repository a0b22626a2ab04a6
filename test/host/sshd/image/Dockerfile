# A machine with OpenSSH, git and tar, and accounts with awkward login shells.
ARG TOOLBOX_IMAGE

FROM ${TOOLBOX_IMAGE}
# Installed, fish would bring Python and man, which only its help needs.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends libpcre2-32-0 tcsh \
  && apt-get download fish fish-common \
  && for package in fish*.deb; do dpkg-deb --extract "$package" /; done \
  && rm -rf fish*.deb /var/lib/apt/lists/*
# sshd refuses an account whose password is locked, which "*" is not.
RUN for account in dev:bash other:bash tcsh:tcsh fish:fish; do \
    useradd --create-home --password '*' --shell "/usr/bin/${account#*:}" "${account%:*}"; \
  done \
  && echo 'echo "Welcome to tcsh"; sh -c "echo Mind the quota >&2"' >/home/tcsh/.tcshrc \
  && echo 'if test $USER = fish; printf "🐟 Welcome to fish"; echo Mind the quota >&2; end' >>/etc/fish/config.fish
COPY boot.sh /boot.sh
ENTRYPOINT ["catatonit", "--", "sh", "/boot.sh"]
