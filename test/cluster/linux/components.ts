import { pki } from "./credentials.ts";
import { network, nodeKubeconfig, stateDir } from "./layout.ts";

export interface Component {
  readonly program: string;
  readonly flags: Readonly<Record<string, string | number | boolean>>;
  /** Added in a frugal cluster. */
  readonly frugalFlags?: Component["flags"];
  /** Written before the program starts, by path in the cluster's folder. */
  readonly files?: Readonly<Record<string, string>>;
}

const etcdUrl = "http://127.0.0.1:2379";
const volumePlugins = `${stateDir}/volume-plugins`;
// The default rate limits would be the bottleneck of every test that makes many objects at once.
const [qps, burst] = [500, 1000];
const controllerFlags = {
  kubeconfig: nodeKubeconfig,
  "leader-elect": false,
  "secure-port": 0,
  "kube-api-qps": qps,
  "kube-api-burst": burst,
};

export const etcd: Component = {
  program: "etcd",
  flags: {
    "data-dir": "etcd",
    "listen-client-urls": etcdUrl,
    "advertise-client-urls": etcdUrl,
    "unsafe-no-fsync": true,
  },
  frugalFlags: { "heartbeat-interval": 500, "election-timeout": 2500, "backend-batch-interval": "2s" },
};

export const apiServer: Component = {
  program: "kube-apiserver",
  flags: {
    "etcd-servers": etcdUrl,
    // Streaming lists need a newer etcd than conda-forge has; with them, a watch from no version times out.
    "feature-gates": "WatchList=false",
    "advertise-address": network.node,
    "secure-port": network.apiPort,
    "service-cluster-ip-range": network.services,
    "tls-cert-file": pki.server.cert,
    "tls-private-key-file": pki.server.key,
    "client-ca-file": pki.ca.cert,
    "authorization-mode": "RBAC",
    "allow-privileged": true,
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": pki.tokenSigner.cert,
    "service-account-signing-key-file": pki.tokenSigner.key,
    "kubelet-certificate-authority": pki.ca.cert,
    "kubelet-client-certificate": pki.admin.cert,
    "kubelet-client-key": pki.admin.key,
    "kubelet-preferred-address-types": "InternalIP",
    "proxy-client-cert-file": pki.frontProxy.cert,
    "proxy-client-key-file": pki.frontProxy.key,
    "requestheader-client-ca-file": pki.frontProxy.cert,
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
  },
  frugalFlags: {
    "enable-priority-and-fairness": false,
    // Each kind costs two requests whenever a namespace is deleted.
    "runtime-config": "autoscaling/v1=false,autoscaling/v2=false,batch/v1=false",
  },
};

export const controllerManager: Component = {
  program: "kube-controller-manager",
  flags: {
    ...controllerFlags,
    "root-ca-file": pki.ca.cert,
    "service-account-private-key-file": pki.tokenSigner.key,
    "flex-volume-plugin-dir": volumePlugins,
    // A claim that waits for a default StorageClass needs two of these rounds.
    "pvclaimbinder-sync-period": "4s",
  },
};

export const scheduler: Component = { program: "kube-scheduler", flags: controllerFlags };

export const proxy: Component = {
  program: "kube-proxy",
  flags: {
    kubeconfig: nodeKubeconfig,
    "proxy-mode": "nftables",
    "cluster-cidr": network.pods,
    // Any other value resizes a table that the whole machine shares.
    "conntrack-max-per-core": 0,
  },
};

export function dns(routeOut: boolean): Component {
  const otherNames = routeOut ? `forward . ${network.uplinkResolver}` : "template ANY ANY {\n rcode NXDOMAIN\n }";
  const corefile = `
cluster.local {
  bind ${network.node}
  kubernetes {
    kubeconfig ${nodeKubeconfig} embedded
  }
}
. {
  bind ${network.node}
  ${otherNames}
}`;
  return { program: "coredns", flags: { conf: "Corefile" }, files: { Corefile: corefile } };
}

export function containerd(pauseImage: string, runtime: "runc" | "crun"): Component {
  const config = `
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"] # it writes to /opt
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${pauseImage}"
restrict_oom_score_adj = true # a sandboxed root may not lower it
disable_apparmor = true # its profile would stay loaded in the machine's kernel
disable_hugetlb_controller = true
cni = { bin_dir = "/run/tools/lib/cni", conf_dir = "${stateDir}/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd]
default_runtime_name = "${runtime}"
runtimes.runc = { runtime_type = "io.containerd.runc.v2" }
runtimes.crun = { runtime_type = "io.containerd.runc.v2", options = { BinaryName = "crun" } }`;
  // Routed, not bridged: a Service's replies then pass the firewall with no help from br_netfilter.
  const ipam = { type: "host-local", subnet: network.pods, gateway: network.node, routes: [{ dst: "0.0.0.0/0" }] };
  const pods = { cniVersion: "1.0.0", name: "pods", plugins: [{ type: "ptp", ipam }] };
  return {
    program: "containerd",
    flags: { config: "containerd.toml" },
    files: { "containerd.toml": config, "cni/pods.conflist": JSON.stringify(pods) },
  };
}

const kubeletConfig = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  authentication: { anonymous: { enabled: false }, webhook: { enabled: true }, x509: { clientCAFile: pki.ca.cert } },
  authorization: { mode: "Webhook" },
  tlsCertFile: pki.server.cert,
  tlsPrivateKeyFile: pki.server.key,
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  cgroupDriver: "cgroupfs",
  clusterDNS: [network.node],
  clusterDomain: "cluster.local",
  makeIPTablesUtilChains: false,
  volumePluginDir: volumePlugins,
  maxPods: 250,
  kubeAPIQPS: qps,
  kubeAPIBurst: burst,
  eventRecordQPS: qps,
  eventBurst: burst,
  registryPullQPS: 0,
  failSwapOn: false,
  // The disk is the user's, however full, and a collected image could not be pulled again.
  evictionHard: { "memory.available": "100Mi" },
  imageGCHighThresholdPercent: 100,
  protectKernelDefaults: true,
  // An operator that tests kill again and again would otherwise stay down for minutes.
  crashLoopBackOff: { maxContainerRestartPeriod: "2s" },
  // The first tolerates a root that may not raise its limits or lower its OOM score.
  featureGates: { KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true },
};

export const kubelet: Component = {
  program: "kubelet",
  flags: { config: "kubelet.json", kubeconfig: nodeKubeconfig, "node-ip": network.node },
  frugalFlags: { "housekeeping-interval": "1m", "local-storage-capacity-isolation": false },
  files: { "kubelet.json": JSON.stringify(kubeletConfig) },
};
