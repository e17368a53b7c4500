# The same multiplication for conftest, which cannot patch and so only compares.
package main

deny contains "too many GPUs" if {
	trainer := input.spec.trainer
	trainer.numNodes * units.parse(trainer.resourcesPerNode.limits["nvidia.com/gpu"]) > 100000
}
