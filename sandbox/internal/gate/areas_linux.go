package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/wire"
)

// area is a tree in which changes can be allowed.
type area struct {
	root string
	// own marks scratch and cache, where nothing is protected or announced.
	own bool
	// shared marks a tree outside the workspace in which other runs work too. They may hold a file there open, or be
	// about to change it, so nothing leaves such a tree but as a copy.
	shared bool
	// foreign marks a tree that is no area at all, although it lies beneath one of the run's own.
	foreign bool
	// layer is the number of the mount that makes a folder of the workspace an own one, or zero.
	layer uint64
	// prefix makes a path in a git folder look to policy as if that were .git.
	prefix string
}

// areasOf lists a tier's areas, the innermost first.
func areasOf(s *wire.Setup, tier *wire.Tier, root int) []area {
	areas := []area{{root: s.Workspace}}
	guarded := func(path string) bool {
		return slices.ContainsFunc(areas, func(a area) bool { return !a.own && !a.foreign && policy.Within(path, a.root) })
	}
	for _, dir := range s.GitDirs {
		areas = append(areas, area{root: dir, prefix: ".git/"})
	}
	for _, dir := range tier.Own {
		areas = append(areas, area{root: dir, own: true, shared: dir == tier.Cache})
	}
	if s.Writer != nil {
		for _, granted := range s.Writer.Granted {
			// A grant inside a guarded tree must not lift what protects it.
			if !guarded(granted) && !policy.Within(granted, tier.Cache) {
				areas = append(areas, area{root: granted, shared: true})
			}
		}
	}
	for _, m := range tier.Mounts {
		own := policy.Innermost(m.Destination, tier.Own)
		if own == "" || own == m.Destination || m.Source != m.Destination {
			continue
		}
		// A file that is written beside the workspace must not vanish into scratch in silence. Tools keep theirs in hidden folders of the home.
		top, _, _ := strings.Cut(m.Destination[len(own)+1:], "/")
		if !guarded(m.Destination) {
			areas = append(areas, area{root: m.Destination, foreign: true})
		} else if (own != tier.Home || !strings.HasPrefix(top, ".")) && !guarded(join(own, top)) {
			areas = append(areas, area{root: join(own, top), foreign: true})
		}
	}
	areas = append(areas, throwawayAreas(tier, root)...)
	slices.SortStableFunc(areas, func(a, b area) int { return len(b.root) - len(a.root) })
	return areas
}

func (a *Actor) areaOf(path string) *area {
	for i := range a.areas {
		if in := &a.areas[i]; policy.Within(path, in.root) && in.foreign {
			break
		} else if policy.Within(path, in.root) {
			return in
		}
	}
	return nil
}

// fixedPaths lists the mount points and links of a private root, with the folders above them. The value is
// set above a tree that the gate finds by its path, where even a folder's mode must stay.
func fixedPaths(s *wire.Setup) map[string]bool {
	fixed := map[string]bool{}
	add := func(p string, strict bool) {
		for ; p != "/"; p = path.Dir(p) {
			fixed[p] = fixed[p] || strict
		}
	}
	for _, m := range slices.Concat(s.Reader.Mounts, s.Widest().Mounts) {
		add(m.Destination, false)
	}
	add(s.Tmp, false)
	for link := range s.Links {
		add(link, false)
	}
	for _, tree := range append(s.Guarded(), s.Workspace) {
		add(tree, true)
	}
	return fixed
}

// fixed reports whether an effect on a path in an own folder would move or cut off a mount. A workspace
// that moved to another path beneath /tmp would be taken for scratch.
func (g *Gate) fixed(path string, e effect) bool {
	strict, found := g.fixedPaths[path]
	return strict || found && e != alters
}

// foundAbove matches the files and folders that tools look for in each folder above the one in which they work.
var foundAbove = strings.Fields(`.git .hg node_modules package.json pnpm-workspace.yaml .pnp.* .pnpmfile.* .npmrc .yarn* .nvmrc
	*.config.* .*rc .*rc.* tsconfig.json bunfig.toml deno.json* go.mod go.work .cargo Cargo.toml rust-toolchain* pyproject.toml uv.toml
	conftest.py __init__.py pytest.* .pytest.* setup.cfg tox.ini Pipfile .venv .env .*-version .tool-versions *mise* pom.xml .mvn settings.gradle*
	Gemfile Rakefile *ustfile Directory.* global.json nuget.config`)

// steersWriters reports whether a read-only command is placing such a file in the /tmp that holds the workspace and that writers share.
func (a *Actor) steersWriters(file string) bool {
	if a.write {
		return false
	}
	for _, tmp := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		if rest, ok := strings.CutPrefix(file, tmp+"/"); ok && policy.Within(a.setup.Workspace, tmp) {
			top, _, _ := strings.Cut(rest, "/")
			return policy.MatchesGlob(foundAbove, top)
		}
	}
	return false
}
