package layer

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"github.com/cordon/cordon/policy"
)

// A store holds, with TIER "read" or "write":
//
//	TIER/BASE/…               the kept layers
//	runs/RUN/TIER/BASE/…      a run's own
//	runs/RUN/mnt/TIER/BASE/…  the overlays, in the worker's mount namespace alone
//
// BASE is "home" for the user's home folder, which one overlay covers, since each costs time. A folder
// that lies elsewhere is a base of its own. Only the listed folders of an overlay are put into the view.
const (
	// StoreName is the store's name in a project's cache, and holds the version of this layout.
	StoreName = "layers-v1"
	homeBase  = "home"
	// privateHome, in the home base, is a command's home folder. The user has nothing
	// beneath it, so it holds only what commands write, the folders that the user lacks included.
	privateHome = homeBase + "/.cordon-private-home"
)

// Run is one run's layers, as the worker is told of them.
type Run struct {
	Plan
	// Store and Dir, the run's folder in it, are real paths.
	Store, Dir string
	// Write is set if the run has a writing tier.
	Write bool
}

// Bind is a folder that Mount makes, and where it belongs in the view.
type Bind struct{ Source, Target string }

// HomeSource returns the folder that Mount makes for a tier's home.
func (r *Run) HomeSource(write bool) string { return r.mounted(write, privateHome) }

// Binds lists what else a tier's view gets. All are writable.
func (r *Run) Binds(write bool) (binds []Bind) {
	for _, f := range r.Folders {
		for _, at := range f.At {
			if f.Source != "" {
				binds = append(binds, Bind{r.mounted(write, r.name(f)), at})
			}
		}
	}
	if !write {
		for _, t := range r.Throwaways {
			binds = append(binds, Bind{r.throwaway(t), t.Dir})
		}
	}
	return binds
}

// Shows reports whether a path of the view lies in one of the user's folders under a layer, and is not hidden.
func (p *Plan) Shows(path string) bool { return p.Real(path) != "" }

// Real returns the real path of what a layer shows at a path of the view, or "".
func (p *Plan) Real(path string) string {
	for _, f := range p.Folders {
		if at := policy.Innermost(path, f.At); at != "" && f.Source != "" {
			if real := f.Source + path[len(at):]; len(policy.Innermost(real, p.Hidden)) <= len(f.Source) {
				return real
			}
			break
		}
	}
	return ""
}

// Written returns the folder that holds all that a tier has written to its layer.
func (r *Run) Written(write bool) string { return filepath.Join(r.Dir, tierName(write)) }

// HomeFiles returns the folder to put the files of a tier's home folder in, before Mount.
func (r *Run) HomeFiles(write bool) string { return filepath.Join(r.Written(write), privateHome) }

// tiers lists the reader first, which is the order in which they must be mounted.
func (r *Run) tiers() []bool {
	if r.Write {
		return []bool{false, true}
	}
	return []bool{false}
}

func tierName(write bool) string {
	if write {
		return "write"
	}
	return "read"
}

func (r *Run) staging() string { return filepath.Join(r.Dir, "mnt") }

func (r *Run) mounted(write bool, name string) string {
	return filepath.Join(r.staging(), tierName(write), name)
}

func (r *Run) throwaway(t Throwaway) string {
	return filepath.Join(r.staging(), "throwaway", hash(t.Dir))
}

// name returns where a folder lies in each layer.
func (p *Plan) name(f Folder) string {
	if f.Source == "" {
		return p.inHome(privateHome, f.At[0])
	}
	if name := p.inHome(homeBase, f.Source); name != "" {
		return name
	}
	return hash(f.Source)
}

// inHome moves a path of the home folder below another name. It returns "" for any other path.
func (p *Plan) inHome(name, path string) string {
	if !policy.Within(path, p.Home) {
		return ""
	}
	return name + path[len(p.Home):]
}

func hash(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:8])
}
