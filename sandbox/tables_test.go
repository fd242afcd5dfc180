package sandbox

// tableBackend is how the tests that run on every backend start their boxes. None of them is parallel.
var tableBackend Spec

// OnTableBackend moves a Spec to the backend that the running table is for.
func OnTableBackend(s Spec) Spec {
	if tableBackend.Backend != "" {
		s.Backend, s.noLandlock = tableBackend.Backend, tableBackend.noLandlock
	}
	return s
}
