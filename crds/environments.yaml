# Generated from the zod schemas in crds/ by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: environments.envop.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: envop.dev
  scope: Namespaced
  names:
    kind: Environment
    singular: environment
    plural: environments
    shortNames:
      - env
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - type: string
          name: Phase
          jsonPath: .status.phase
        - type: string
          name: Provider
          jsonPath: .status.provider
        - type: string
          name: Branch
          jsonPath: .status.summary.branch
        - type: string
          name: Reason
          jsonPath: .status.conditions[0].reason
        - type: date
          name: Age
          jsonPath: .metadata.creationTimestamp
        - type: string
          name: Expires
          jsonPath: .status.expiresAt
          priority: 1
        - type: string
          name: Message
          jsonPath: .status.conditions[0].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                templateName:
                  type: string
                  minLength: 1
                  maxLength: 253
                  description: An EnvironmentTemplate in this namespace to start from. Objects merge, env by name, and lists replace. Fixed after the first Ready.
                  x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                provider:
                  type: object
                  properties:
                    repoCopy:
                      type: object
                      properties:
                        image:
                          type: string
                          minLength: 1
                          maxLength: 512
                          description: "The container image. It needs sh, and git and tar for a source. Default: set by the admin."
                          x-kubernetes-validations:
                            - rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_.:/@]*$')
                              message: must be an image reference such as node:26
                        storage:
                          type: object
                          properties:
                            size:
                              description: The volume's size. Default 10Gi.
                              x-kubernetes-int-or-string: true
                              maxLength: 32
                              minimum: 0
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            className:
                              type: string
                              minLength: 1
                              maxLength: 253
                              description: "The StorageClass. Default: the cluster's default."
                              x-kubernetes-validations:
                                - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                                  message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                          description: The volume that holds the root and HOME.
                        resources:
                          type: object
                          properties:
                            requests:
                              type: object
                              additionalProperties:
                                description: An amount, such as 500m or 2Gi.
                                x-kubernetes-int-or-string: true
                                maxLength: 32
                                minimum: 0
                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                              description: What the pod is guaranteed.
                              maxProperties: 64
                            limits:
                              type: object
                              additionalProperties:
                                description: An amount, such as 2 or 4Gi.
                                x-kubernetes-int-or-string: true
                                maxLength: 32
                                minimum: 0
                                pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                              description: The most that the pod may use.
                              maxProperties: 64
                          description: Compute resources, as in a container.
                        runtimeClassName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The pod's RuntimeClass, for a sandbox such as gVisor or Kata.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                        nodeSelector:
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                          description: Labels that the pod's node must have.
                          maxProperties: 64
                        tolerations:
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 317
                                description: The taint's key. Leave it out, with operator Exists, to tolerate every taint.
                              operator:
                                type: string
                                enum:
                                  - Equal
                                  - Exists
                                description: How the value is compared. Default Equal.
                              value:
                                type: string
                                maxLength: 63
                                description: The taint's value.
                              effect:
                                type: string
                                enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                description: "Default: any effect."
                              tolerationSeconds:
                                type: integer
                                minimum: -2147483648
                                maximum: 2147483647
                                description: How long a NoExecute taint is tolerated.
                          description: Taints that the pod tolerates.
                        serviceAccountName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The pod's ServiceAccount, for its image pull Secrets or cloud identity. Its API token is never mounted.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                      description: A pod with a PersistentVolumeClaim, in the Environment's namespace.
                    gpuVm:
                      type: object
                      properties:
                        backendName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: "The EnvironmentBackend. Default: the only VM one that allows this namespace."
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                        image:
                          type: string
                          minLength: 1
                          maxLength: 63
                          description: The name of one of the back end's images, which may have its own default sizes.
                        gpus:
                          type: integer
                          minimum: 0
                          maximum: 64
                          description: How many GPUs. Default 0.
                        gpuType:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: "The kind of GPU, as the back end names it. Default: the back end's choice."
                        cpu:
                          type: integer
                          minimum: 1
                          maximum: 1024
                          description: How many virtual CPUs. Default 2.
                        memory:
                          description: How much memory. Default 8Gi.
                          x-kubernetes-int-or-string: true
                          maxLength: 32
                          minimum: 0
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        disk:
                          description: The disk's size. Default 10Gi. It is raised to the image's size.
                          x-kubernetes-int-or-string: true
                          maxLength: 32
                          minimum: 0
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        priorityClassName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The VM's PriorityClass, on a back end in the cluster.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                        capacityType:
                          type: string
                          enum:
                            - OnDemand
                            - Spot
                          description: On a cloud back end. Default OnDemand. An interrupted Spot VM stops, and keeps its disk.
                        files:
                          maxItems: 32
                          type: array
                          items:
                            type: object
                            properties:
                              path:
                                type: string
                                minLength: 1
                                maxLength: 1024
                                description: Where the file goes, outside the root.
                                x-kubernetes-validations:
                                  - rule: "!self.matches(r'(^|/)\\.\\.(/|$)|[\\x00-\\x1f]')"
                                    message: must be a path with no '..' and no control characters
                                  - rule: self.startsWith('/')
                                    message: must be an absolute path
                              content:
                                type: string
                                maxLength: 65536
                                description: The file's text.
                              secretKeyRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: A Secret in this namespace.
                                    x-kubernetes-validations:
                                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                                        message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                                  key:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: The key in the Secret.
                                required:
                                  - name
                                  - key
                                description: A Secret that holds the file. Only the VM's account, and root, can read such a file.
                            required:
                              - path
                            description: A file.
                            x-kubernetes-validations:
                              - rule: has(self.content) != has(self.secretKeyRef)
                                message: set one of content, secretKeyRef
                          description: Files that are written each time the machine starts, before setup and start.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                            - path
                      description: A virtual machine, with or without GPUs.
                    sshHost:
                      type: object
                      properties:
                        backendName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: "The EnvironmentBackend. Default: the only SSH one that allows this namespace."
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                        host:
                          type: string
                          minLength: 1
                          maxLength: 63
                          description: "The name of one of the back end's hosts. Default: the least loaded."
                        mode:
                          type: string
                          enum:
                            - Copy
                            - Worktree
                            - Attach
                          description: "Default Copy: a private directory. Worktree: a git worktree of source.path. Attach: source.path itself, in which nothing is ever removed or killed."
                      description: A directory on an SSH host.
                    plugin:
                      type: object
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 63
                          description: The provider's name, as kubectl env providers lists it.
                        options:
                          description: Checked against the provider's own schema.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                        - name
                      description: A provider that the admin has added as a module.
                  description: The kind of machine. Default repoCopy. Fixed after the first Ready.
                  x-kubernetes-validations:
                    - rule: "(has(self.repoCopy) ? 1 : 0) + (has(self.gpuVm) ? 1 : 0) + (has(self.sshHost) ? 1 : 0) + (has(self.plugin) ? 1 : 0) <= 1"
                      message: set at most one of repoCopy, gpuVm, sshHost, plugin
                source:
                  type: object
                  properties:
                    git:
                      type: object
                      properties:
                        url:
                          type: string
                          minLength: 1
                          maxLength: 2048
                          description: An https, http, ssh or git URL, or user@host:path.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^((https?|ssh|git)://[^-/\s][^/\s]*/|([^-@/:\s][^@/:\s]*@)?[^-@/:\s][^@/:\s]*:/?[^:/\s])[^\x00-\x1f]*$')
                              message: must be an https, http, ssh or git URL, or user@host:path
                            - rule: "!self.matches('^[a-z]+://([^/:]*:|gh[a-z]_|github_pat_|glpat-)[^/]*@')"
                              message: must not hold a password or token; put it in a Secret and set secretName
                        ref:
                          type: string
                          minLength: 1
                          maxLength: 255
                          description: "A branch, a tag, a full or short commit id, or a ref such as refs/pull/7/head. Default: the remote's default branch."
                          x-kubernetes-validations:
                            - rule: self != '@' && !self.matches(r'^[-/]|[/.]$|\.\.|//|@\{|(^|/)\.|\.lock(/|$)|[\x00-\x20\x7f~^:?*\[\\]')
                              message: "must be a valid git ref name: no leading '-', no '..', no space, and none of ~^:?*[\\"
                        secretName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: A Secret in this namespace with the credentials, or a private CA.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                        depth:
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                          description: "How many commits of history to keep. Default: all."
                        submodules:
                          type: boolean
                          description: Check out submodules, nested ones too. Default true.
                        lfs:
                          type: boolean
                          description: Fetch the content of Git LFS files. Default true.
                        sealHistory:
                          type: boolean
                          description: Leave out everything that came after the commit. Default false.
                        exposeCredentials:
                          type: boolean
                          description: Let git in the environment use the Secret. Anything that runs there can then read it. Default false.
                      description: A git repository.
                    environment:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: An Environment in this namespace to fork, uncommitted work included.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                          message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                    volume:
                      type: object
                      properties:
                        claimName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: A PersistentVolumeClaim in this namespace. It may be in use; it is only read.
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                              message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                        path:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          description: "The checkout's directory, from the volume's root. Default: the root."
                          x-kubernetes-validations:
                            - rule: "!self.matches(r'(^|/)\\.\\.(/|$)|[\\x00-\\x1f]')"
                              message: must be a path inside the volume, without '..'
                      required:
                        - claimName
                      description: A copy of a checkout on an existing volume.
                    path:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: A checkout on the SSH host, under one of its allowedPaths.
                      x-kubernetes-validations:
                        - rule: "!self.matches(r'(^|/)\\.\\.(/|$)|[\\x00-\\x1f]')"
                          message: must be a path with no '..' and no control characters
                        - rule: self.startsWith('/')
                          message: must be an absolute path
                    exclude:
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        pattern: ^[^\x00-\x1f]*$
                      description: Untracked files that a copy leaves out, as .gitignore patterns. Tracked files are always copied.
                  description: What fills the root. With no source it starts empty. Fixed after the first Ready.
                  x-kubernetes-validations:
                    - rule: "(has(self.git) ? 1 : 0) + (has(self.environment) ? 1 : 0) + (has(self.volume) ? 1 : 0) + (has(self.path) ? 1 : 0) <= 1"
                      message: set at most one of git, environment, volume, path
                branch:
                  type: string
                  minLength: 1
                  maxLength: 255
                  description: The branch to work on. It is created at the source's commit; an existing branch keeps its commits. Fixed after the first Ready.
                  x-kubernetes-validations:
                    - rule: self != '@' && !self.matches(r'^[-/]|[/.]$|\.\.|//|@\{|(^|/)\.|\.lock(/|$)|[\x00-\x20\x7f~^:?*\[\\]')
                      message: "must be a valid git ref name: no leading '-', no '..', no space, and none of ~^:?*[\\"
                    - rule: self != 'HEAD'
                      message: HEAD is not a branch name
                env:
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                        description: The variable's name.
                      value:
                        type: string
                        maxLength: 32768
                        pattern: ^[^\x00]*$
                        description: The value, taken literally.
                      valueFrom:
                        type: object
                        properties:
                          secretKeyRef:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: A Secret in this namespace.
                                x-kubernetes-validations:
                                  - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                                    message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                              key:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: The key in the Secret.
                              optional:
                                type: boolean
                                description: Leave the variable unset when there is no such key.
                            required:
                              - name
                              - key
                            description: A value from a Secret.
                          configMapKeyRef:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: A ConfigMap in this namespace.
                                x-kubernetes-validations:
                                  - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                                    message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'"
                              key:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: The key in the ConfigMap.
                              optional:
                                type: boolean
                                description: Leave the variable unset when there is no such key.
                            required:
                              - name
                              - key
                            description: A value from a ConfigMap.
                        description: Where to read the value, each time the machine starts.
                        x-kubernetes-validations:
                          - rule: has(self.secretKeyRef) != has(self.configMapKeyRef)
                            message: set one of secretKeyRef, configMapKeyRef
                    required:
                      - name
                    description: A variable.
                    x-kubernetes-validations:
                      - rule: "!has(self.value) || !has(self.valueFrom)"
                        message: set value or valueFrom, not both
                  description: Variables for setup, start, teardown and kubectl env exec. An edit runs start again.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                authorizedKeys:
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 4096
                    description: The line in a .pub file.
                    x-kubernetes-validations:
                      - rule: self.matches(r'^\s*(ssh|ecdsa|sk)-[-a-z0-9@.]+[ \t]+[A-Za-z0-9+/=]+([ \t][^\n]*)?\s*$')
                        message: must be one public key, as in a .pub file, with no options
                  description: Public keys that may log in over SSH. An edit restarts nothing.
                setup:
                  type: object
                  properties:
                    run:
                      type: string
                      maxLength: 65536
                      pattern: ^[^\x00]*$
                      description: "A script, run in the root by its #! line, or else by bash -e or sh -e."
                    timeout:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: How long setup may take. Default 15m.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                  description: "Runs once, to prepare files. Default: the repository's .envop/setup.sh. Fixed after the first Ready."
                start:
                  type: object
                  properties:
                    run:
                      type: string
                      maxLength: 65536
                      pattern: ^[^\x00]*$
                      description: "A script, run in the root by its #! line, or else by bash -e or sh -e."
                  required:
                    - run
                  description: Runs each time the machine starts, and may keep running. An edit stops it and runs it again.
                teardown:
                  type: object
                  properties:
                    run:
                      type: string
                      maxLength: 65536
                      pattern: ^[^\x00]*$
                      description: "A script, run in the root by its #! line, or else by bash -e or sh -e."
                    timeout:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: How long teardown may take. Default 15m.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                  required:
                    - run
                  description: Runs before an environment that has been Ready is destroyed. Its failure never blocks that.
                serves:
                  type: object
                  properties:
                    port:
                      type: integer
                      minimum: 1
                      maximum: 65535
                      description: The port of the HTTP server. Default 18765.
                    name:
                      type: string
                      minLength: 1
                      maxLength: 256
                      description: The name that the card, or if it lists children one of those, must have.
                    tools:
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                        description: A name.
                      description: Tools that the card with that name must list.
                    children:
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                        description: A name.
                      description: Child environments that the card must list.
                    timeout:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: How long to wait for the card after start. Default 5m.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                  description: Ready waits for this environment card, and lasts only while it is served. An edit runs start again.
                attribution:
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 63
                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                  description: Labels or cloud tags for all that is made, under attribution.envop.dev/. Fixed after the first Ready.
                  x-kubernetes-validations:
                    - rule: self.all(key, key.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      message: "each key must be a label name with no prefix: up to 63 letters, digits, '-', '_' and '.'"
                  maxProperties: 16
                state:
                  type: string
                  enum:
                    - Running
                    - Suspended
                    - Retired
                  description: Default Running. Suspended keeps the files and releases compute. Retired destroys after the grace.
                lifetime:
                  type: object
                  properties:
                    provisionTimeout:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: How long provisioning may take. Default 20m, or more where the provider or the timeouts of setup and serves need it.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                    ttl:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: "Retire this long after the first Ready. Default: set by the admin, or never; for a VM, at most 3h."
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                    idleTimeout:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: "Suspend after this long with no heartbeat or command. Default: never."
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                    retireGrace:
                      type: string
                      minLength: 1
                      maxLength: 32
                      description: How long a retired environment stays usable and can be revived. Default 5m.
                      x-kubernetes-validations:
                        - rule: self.matches(r'^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$')
                          message: must be a duration such as 90s, 1h30m or 7d
                    afterDestroy:
                      type: string
                      enum:
                        - Keep
                        - Delete
                      description: What becomes of this object once Destroyed. Default Keep, so that GitOps does not create it again.
                  description: Deadlines and timers.
                unsavedWork:
                  type: string
                  enum:
                    - Keep
                    - Discard
                  description: "Default Keep: a destroy moves unsaved work to a new, suspended Environment for seven days."
              description: What is wanted. Every field is optional.
              default: {}
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Provisioning
                    - Ready
                    - Suspended
                    - Retiring
                    - Failed
                    - Destroying
                    - Destroyed
                  description: Where the environment is in its life.
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                  description: The generation last acted on; -1 until then.
                  default: -1
                observedRequests:
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 64
                  description: The request annotations that have been acted on.
                  maxProperties: 16
                conditions:
                  maxItems: 3
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum:
                          - Ready
                          - Reconciling
                          - Stalled
                          - Resting
                        description: All but Ready are present only while true. Resting replaces Ready while the environment is suspended or destroyed, since kstatus takes Ready=False for work in progress.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                        description: Whether the condition holds.
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: The cause, in one word.
                      message:
                        type: string
                        minLength: 1
                        maxLength: 2048
                        description: The cause and the way out, for people.
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                        description: The generation that this was worked out from.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  description: Ready, Reconciling and Stalled, as kstatus reads them.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                provider:
                  type: string
                  minLength: 1
                  maxLength: 1024
                  description: The provider in use.
                firstReadyAt:
                  type: string
                  description: When the environment first became Ready.
                  format: date-time
                expiresAt:
                  type: string
                  description: When the environment will be retired.
                  format: date-time
                destroysAt:
                  type: string
                  description: While Retiring, when the grace ends.
                  format: date-time
                handle:
                  type: object
                  properties:
                    provider:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The provider that made the machine.
                    root:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The directory to work in.
                    home:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: HOME for commands.
                    stateDirectory:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: Where the operator keeps its own files beside the root.
                    runDirectory:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: Where the operator keeps files that last until the machine stops.
                    writeRoots:
                      maxItems: 16
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: A directory.
                      description: Where an agent may write.
                    managed:
                      type: boolean
                      description: Whether the root is ours to remove.
                    persistent:
                      type: boolean
                      description: Whether the machine outlives the environment.
                    persisted:
                      description: What the provider needs to reach the machine again.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                    - provider
                    - root
                    - home
                    - stateDirectory
                    - runDirectory
                    - writeRoots
                    - managed
                    - persistent
                    - persisted
                  description: "How to reach the environment. A copy: editing it changes nothing."
                summary:
                  type: object
                  properties:
                    label:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The provider's name for people.
                    path:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The root.
                    isRepo:
                      type: boolean
                      description: Whether the root is a git checkout.
                    isWorktree:
                      type: boolean
                      description: Whether the root is a linked worktree.
                    branch:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The current branch; absent when HEAD is detached.
                    baseBranch:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The branch that the environment started from.
                    defaultBranch:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The remote's default branch.
                    commit:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The current commit; absent in an empty repository.
                    dirty:
                      type: boolean
                      description: Whether there are uncommitted changes or untracked files.
                  required:
                    - label
                    - path
                    - isRepo
                  description: The state of the root when it was last looked at.
                endpoint:
                  type: object
                  properties:
                    cardUrl:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: Where agents in the namespace find the environment card.
                    card:
                      description: A copy of the card, with less detail if it is over 32 KiB.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    cardDigest:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: Changes whenever the card does.
                    cardReadAt:
                      type: string
                      description: When this version of the card was first read.
                      format: date-time
                    mcpUrl:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: Where agents in the namespace reach the MCP server.
                    mcpServerName:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The card's name.
                  required:
                    - cardUrl
                    - card
                    - cardDigest
                    - cardReadAt
                    - mcpUrl
                    - mcpServerName
                  description: What the environment serves.
                steps:
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: Names the step.
                      text:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: What the step does.
                      state:
                        type: string
                        enum:
                          - Running
                          - Done
                          - Failed
                        description: How far the step is.
                      output:
                        maxItems: 20
                        type: array
                        items:
                          type: string
                          maxLength: 300
                        description: The last lines of output, while the step runs or after it fails.
                    required:
                      - key
                      - text
                      - state
                  description: The steps of the latest provisioning or teardown.
                authorizedKeys:
                  maxItems: 128
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 1024
                    description: A SHA256 fingerprint.
                  description: The keys that can log in now.
                keptAs:
                  type: string
                  minLength: 1
                  maxLength: 1024
                  description: The Environment that now holds this one's unsaved work.
                leftBehind:
                  maxItems: 16
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 1024
                    description: A resource.
                  description: What may remain after an abandon.
              description: What is so. Only the operator writes it.
              default: {}
          description: "A private place to work: a root directory on one machine, with a life."
          x-kubernetes-validations:
            - rule: self.?spec.?source.?environment.orValue('') != self.metadata.name
              message: an environment cannot be a fork of itself
              fieldPath: .spec.source.environment
            - rule: self.?spec.?templateName.hasValue() || !self.?spec.?source.?git.hasValue() || has(self.spec.source.git.url)
              message: source.git needs url
            - rule: self.?spec.?templateName.hasValue() || !self.?spec.?source.?git.?exposeCredentials.orValue(false) || has(self.spec.source.git.secretName)
              message: exposeCredentials needs secretName
            - rule: self.?spec.?templateName.hasValue() || !self.?spec.?source.?exclude.hasValue() || has(self.spec.source.environment) || has(self.spec.source.volume) || has(self.spec.source.path)
              message: "exclude applies only to a copy: set environment, volume or path"
            - rule: self.?spec.?templateName.hasValue() || self.?spec.?provider.?sshHost.hasValue() || !self.?spec.?source.?path.hasValue()
              message: source.path needs provider.sshHost
            - rule: self.?spec.?templateName.hasValue() || self.?spec.?provider.?sshHost.hasValue() || self.?spec.?provider.?gpuVm.hasValue() || !self.?spec.?authorizedKeys.hasValue()
              message: authorizedKeys needs a provider with SSH; a pod is reached under your Kubernetes permissions
            - rule: self.?spec.?templateName.hasValue() || self.?spec.?provider.?sshHost.?mode.orValue('Copy') == 'Copy' || (self.?spec.?source.?path.hasValue() && !has(self.spec.source.exclude))
              message: modes Worktree and Attach need source.path, and take no exclude
            - rule: self.?spec.?templateName.hasValue() || self.?spec.?provider.?sshHost.?mode.orValue('Copy') != 'Attach' || !(has(self.spec.branch) || has(self.spec.setup) || has(self.spec.start))
              message: mode Attach changes nothing in the directory and stops no process, so it takes no branch, setup or start
            - rule: "!(oldSelf.?status.?firstReadyAt.hasValue()) || (self.?spec.?templateName.hasValue() ? oldSelf.?spec.?templateName.hasValue() && self.spec.templateName == oldSelf.spec.templateName : !oldSelf.?spec.?templateName.hasValue())"
              message: spec.templateName cannot change after the first Ready, because the files were made from it; create another Environment, or fork this one
              fieldPath: .spec.templateName
            - rule: "!(oldSelf.?status.?firstReadyAt.hasValue()) || (self.?spec.?provider.hasValue() ? oldSelf.?spec.?provider.hasValue() && self.spec.provider == oldSelf.spec.provider : !oldSelf.?spec.?provider.hasValue())"
              message: spec.provider cannot change after the first Ready, because the files were made from it; create another Environment, or fork this one
              fieldPath: .spec.provider
            - rule: "!(oldSelf.?status.?firstReadyAt.hasValue()) || (self.?spec.?source.hasValue() ? oldSelf.?spec.?source.hasValue() && self.spec.source == oldSelf.spec.source : !oldSelf.?spec.?source.hasValue())"
              message: spec.source cannot change after the first Ready, because the files were made from it; create another Environment, or fork this one
              fieldPath: .spec.source
            - rule: "!(oldSelf.?status.?firstReadyAt.hasValue()) || (self.?spec.?branch.hasValue() ? oldSelf.?spec.?branch.hasValue() && self.spec.branch == oldSelf.spec.branch : !oldSelf.?spec.?branch.hasValue())"
              message: spec.branch cannot change after the first Ready, because the files were made from it; create another Environment, or fork this one
              fieldPath: .spec.branch
            - rule: "!(oldSelf.?status.?firstReadyAt.hasValue()) || (self.?spec.?setup.hasValue() ? oldSelf.?spec.?setup.hasValue() && self.spec.setup == oldSelf.spec.setup : !oldSelf.?spec.?setup.hasValue())"
              message: spec.setup cannot change after the first Ready, because the files were made from it; create another Environment, or fork this one
              fieldPath: .spec.setup
            - rule: "!(oldSelf.?status.?firstReadyAt.hasValue()) || (self.?spec.?attribution.hasValue() ? oldSelf.?spec.?attribution.hasValue() && self.spec.attribution == oldSelf.spec.attribution : !oldSelf.?spec.?attribution.hasValue())"
              message: spec.attribution cannot change after the first Ready, because the files were made from it; create another Environment, or fork this one
              fieldPath: .spec.attribution
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?templateName.hasValue() ? oldSelf.?spec.?templateName.hasValue() && self.spec.templateName == oldSelf.spec.templateName : !oldSelf.?spec.?templateName.hasValue())"
              message: spec.templateName cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.templateName
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?provider.hasValue() ? oldSelf.?spec.?provider.hasValue() && self.spec.provider == oldSelf.spec.provider : !oldSelf.?spec.?provider.hasValue())"
              message: spec.provider cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.provider
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?source.hasValue() ? oldSelf.?spec.?source.hasValue() && self.spec.source == oldSelf.spec.source : !oldSelf.?spec.?source.hasValue())"
              message: spec.source cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.source
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?branch.hasValue() ? oldSelf.?spec.?branch.hasValue() && self.spec.branch == oldSelf.spec.branch : !oldSelf.?spec.?branch.hasValue())"
              message: spec.branch cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.branch
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?setup.hasValue() ? oldSelf.?spec.?setup.hasValue() && self.spec.setup == oldSelf.spec.setup : !oldSelf.?spec.?setup.hasValue())"
              message: spec.setup cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.setup
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?attribution.hasValue() ? oldSelf.?spec.?attribution.hasValue() && self.spec.attribution == oldSelf.spec.attribution : !oldSelf.?spec.?attribution.hasValue())"
              message: spec.attribution cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.attribution
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?start.hasValue() ? oldSelf.?spec.?start.hasValue() && self.spec.start == oldSelf.spec.start : !oldSelf.?spec.?start.hasValue())"
              message: spec.start cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.start
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?env.hasValue() ? oldSelf.?spec.?env.hasValue() && self.spec.env == oldSelf.spec.env : !oldSelf.?spec.?env.hasValue())"
              message: spec.env cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.env
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?serves.hasValue() ? oldSelf.?spec.?serves.hasValue() && self.spec.serves == oldSelf.spec.serves : !oldSelf.?spec.?serves.hasValue())"
              message: spec.serves cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.serves
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?state.hasValue() ? oldSelf.?spec.?state.hasValue() && self.spec.state == oldSelf.spec.state : !oldSelf.?spec.?state.hasValue())"
              message: spec.state cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.state
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?authorizedKeys.hasValue() ? oldSelf.?spec.?authorizedKeys.hasValue() && self.spec.authorizedKeys == oldSelf.spec.authorizedKeys : !oldSelf.?spec.?authorizedKeys.hasValue())"
              message: spec.authorizedKeys cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.authorizedKeys
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?lifetime.?provisionTimeout.hasValue() ? oldSelf.?spec.?lifetime.?provisionTimeout.hasValue() && self.spec.lifetime.provisionTimeout == oldSelf.spec.lifetime.provisionTimeout : !oldSelf.?spec.?lifetime.?provisionTimeout.hasValue())"
              message: spec.lifetime.provisionTimeout cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.lifetime.provisionTimeout
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?lifetime.?ttl.hasValue() ? oldSelf.?spec.?lifetime.?ttl.hasValue() && self.spec.lifetime.ttl == oldSelf.spec.lifetime.ttl : !oldSelf.?spec.?lifetime.?ttl.hasValue())"
              message: spec.lifetime.ttl cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.lifetime.ttl
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?lifetime.?idleTimeout.hasValue() ? oldSelf.?spec.?lifetime.?idleTimeout.hasValue() && self.spec.lifetime.idleTimeout == oldSelf.spec.lifetime.idleTimeout : !oldSelf.?spec.?lifetime.?idleTimeout.hasValue())"
              message: spec.lifetime.idleTimeout cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.lifetime.idleTimeout
            - rule: "!(oldSelf.?status.?phase.orValue('') in ['Destroying', 'Destroyed']) || (self.?spec.?lifetime.?retireGrace.hasValue() ? oldSelf.?spec.?lifetime.?retireGrace.hasValue() && self.spec.lifetime.retireGrace == oldSelf.spec.lifetime.retireGrace : !oldSelf.?spec.?lifetime.?retireGrace.hasValue())"
              message: spec.lifetime.retireGrace cannot change once the environment is being destroyed, which is final; delete it and create it again
              fieldPath: .spec.lifetime.retireGrace
            - rule: "!(oldSelf.?status.?phase.orValue('') == 'Destroyed') || (self.?spec.?teardown.hasValue() ? oldSelf.?spec.?teardown.hasValue() && self.spec.teardown == oldSelf.spec.teardown : !oldSelf.?spec.?teardown.hasValue())"
              message: spec.teardown cannot change once the environment is Destroyed; delete it and create it again
              fieldPath: .spec.teardown
            - rule: "!(oldSelf.?status.?phase.orValue('') == 'Destroyed') || (self.?spec.?unsavedWork.hasValue() ? oldSelf.?spec.?unsavedWork.hasValue() && self.spec.unsavedWork == oldSelf.spec.unsavedWork : !oldSelf.?spec.?unsavedWork.hasValue())"
              message: spec.unsavedWork cannot change once the environment is Destroyed; delete it and create it again
              fieldPath: .spec.unsavedWork
