# The peer's whole job: default the tier, and multiply one pod by minMember.
package system

spec := input.request.object.spec

pod := json.unmarshal(input.request.object.metadata.annotations["gangkeeper.dev/pod-resources"])

patch contains {"op": "add", "path": "/spec/networkTopology/highestTierAllowed", "value": 1} if {
	spec.networkTopology
	not spec.networkTopology.highestTierAllowed
}

patch contains {"op": "add", "path": "/spec/minResources", "value": totals} if {
	not spec.minResources
	totals := {name: sprintf("%v", [units.parse(each) * spec.minMember]) | some name, each in pod}
}

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": true,
		"patchType": "JSONPatch",
		"patch": base64.encode(json.marshal(patch)),
	},
}
