"""A real etcd, kube-apiserver and webhook on loopback, for trying things out and for tests."""
