package sandbox

import "cmp"

// tableBackend is how the tests that run on every backend start their boxes. None of them is parallel.
var tableBackend Spec

// OnTableBackend moves a Spec to the backend that the running table is for.
func OnTableBackend(s Spec) Spec {
	if tableBackend.Backend != "" {
		s.Backend, s.maxABI = tableBackend.Backend, cmp.Or(tableBackend.maxABI, s.maxABI)
	}
	return s
}
