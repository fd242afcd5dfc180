package docker

import (
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/cordon/cordon/policy"
)

// layout is where the host's files appear in a container, and which do not.
type layout struct {
	mounts []mount.Mount
	masks  []string
}

// arrange drops the mounts that another one covers, and the masks of what is not mounted at all.
func arrange(described []specs.Mount, hidden []string) (l layout) {
	var wanted []mount.Mount
	for _, m := range described {
		if m.Type == "bind" {
			wanted = append(wanted, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Destination, ReadOnly: slices.Contains(m.Options, "ro")})
		}
	}
	for _, path := range hidden {
		// A mask would also cover the mounts beneath it, which an empty folder does not.
		if slices.ContainsFunc(wanted, func(m mount.Mount) bool {
			return m.Type == mount.TypeBind && m.Target != path && policy.Within(m.Target, path)
		}) {
			wanted = append(wanted, mount.Mount{Type: mount.TypeTmpfs, Target: path, ReadOnly: true})
		}
	}
	slices.SortStableFunc(wanted, func(a, b mount.Mount) int { return strings.Compare(a.Target, b.Target) })
	for _, m := range wanted {
		outer := l.holder(m.Target)
		switch shown := outer != nil && outer.Type == mount.TypeBind; {
		case outer != nil && outer.Target == m.Target && m.Type == mount.TypeTmpfs:
			*outer = m
		case outer != nil && outer.Target == m.Target:
			outer.ReadOnly = outer.ReadOnly && m.ReadOnly
		case m.Type == mount.TypeTmpfs && shown, m.Type == mount.TypeBind && (!shown || outer.ReadOnly && !m.ReadOnly):
			l.mounts = append(l.mounts, m)
		}
	}
	for _, path := range hidden {
		if outer := l.holder(path); outer != nil && outer.Type == mount.TypeBind {
			l.masks = append(l.masks, path)
		}
	}
	return l
}

// holder returns the innermost mount that is or holds path, or nil.
func (l layout) holder(path string) *mount.Mount {
	for i := range slices.Backward(l.mounts) {
		if policy.Within(path, l.mounts[i].Target) {
			return &l.mounts[i]
		}
	}
	return nil
}
