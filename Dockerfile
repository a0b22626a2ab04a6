# Any Debian image with Node 26 and npm will do.
ARG NODE_IMAGE=docker.io/library/node:26-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
# The tools that only check the code would be over half of the download.
RUN for tool in oxfmt oxlint oxlint-tsgolint typescript vitest testcontainers @testcontainers/k3s; do \
    set -- "$@" "devDependencies.$tool"; \
  done \
  && npm pkg delete "$@" \
  && npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build

FROM ${NODE_IMAGE}
# The source cache runs git and ssh, and ssh refuses a user who has no passwd entry.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
  && rm -rf /var/lib/apt/lists/* \
  && (getent passwd 1000 || useradd --uid 1000 --create-home node)
COPY --from=build /src/dist /app
USER 1000
# V8 sizes its heap by the node's memory. Unchecked, it would hold three times what the operator uses.
ENTRYPOINT ["node", "--max-semi-space-size=8", "--heap-growing-percent=50"]
CMD ["/app/operator.js"]
