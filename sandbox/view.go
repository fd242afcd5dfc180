package sandbox

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
)

// The values of Spec.Namespaces.
const (
	NamespacesAuto = "auto"
	NamespacesOn   = "on"
	NamespacesOff  = "off"
)

// rootKind says whose root folder a run's commands see.
type rootKind int

const (
	sharedRoot rootKind = iota
	viewRoot
	containerRoot
)

// viewFix is the advice for a machine that withholds the view.
const viewFix = "on Ubuntu 24.04 and later, install Cordon's Debian package or its AppArmor profile; elsewhere set " +
	"user.max_user_namespaces above 0 and kernel.unprivileged_userns_clone to 1; a container must allow user namespaces and show all of /proc"

// viewTrial holds what the first attempt at a view showed about this machine: no error, or why none can be had.
var viewTrial atomic.Pointer[error]

// viewTried reports whether a view has been built on this machine.
func viewTried() bool {
	tried := viewTrial.Load()
	return tried != nil && *tried == nil
}

// root returns the kind that a box tries first.
func (s Spec) root(row backendRow) (rootKind, error) {
	tried := viewTrial.Load()
	switch {
	case !slices.Contains([]string{"", NamespacesAuto, NamespacesOn, NamespacesOff}, s.Namespaces):
		return 0, fmt.Errorf("--namespaces %q: use auto, on or off", s.Namespaces)
	case row.Container:
		return containerRoot, nil
	case s.Namespaces == NamespacesOff, s.Namespaces != NamespacesOn && tried != nil && *tried != nil:
		return sharedRoot, nil
	}
	return viewRoot, nil
}

// links returns the links that lead to a private root's mounts.
func (s Spec) links(t tree, p places) map[string]string {
	links := maps.Clone(s.Workspace.host.Links)
	for _, path := range slices.Concat(s.Read, s.Writable, []string{s.Workspace.named}) {
		for _, link := range follow(path).links {
			links[link], _ = os.Readlink(link) // one that has gone leads nowhere, and is left out
		}
	}
	if t.addLinks(links, p.layers); p.layers != nil {
		t.spreadLinks(p.layers.Home)
	}
	return t.links
}
