package host

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox/internal/layer"
)

// maxThrowaways bounds the mounts that a workspace of many packages costs.
const maxThrowaways = 32

// addFolder notes a folder for the layers. real is "" if the user has none, and usual is a further place to show it, or "".
func (f *finder) addFolder(real, path, usual string, installs bool) {
	if real != "" && (f.general(real) || f.private(real) || !isFolder(real)) {
		return
	}
	at := slices.DeleteFunc([]string{usual, path, real}, func(p string) bool { return p == "" || policy.Within(p, f.workspace) })
	if real == "" {
		if at = at[:min(len(at), 1)]; len(at) == 0 || !f.inHome(at[0]) {
			return
		}
	}
	// Outside the home folder, the view has the links that lead to the real path.
	at = slices.DeleteFunc(slices.Compact(at), func(p string) bool { return p != real && !f.inHome(p) })
	f.folders = append(f.folders, layer.Folder{Source: real, At: at, Installs: installs})
}

// keepsRoot reports whether a tool can stay at its root under layers. One with stores writes beside
// them too, which it can only in the home folder. Otherwise its folders are also shown at the usual root.
func (h *Host) keepsRoot(t foundTool) bool {
	switch {
	case t.root == t.usual || t.usual == "" || len(t.Layered.Files) > 0:
		return true
	case t.Variable == "":
		return false
	}
	return h.inHome(t.root) || len(t.Stores) == 0 || t.Stores[0] == "."
}

// Layers returns what to show under layers. Folders that overlap one of the given real paths are left out.
func (h *Host) Layers(except []string) layer.Plan {
	p := layer.Plan{Home: h.Home, Hidden: slices.Concat(h.Closed, h.hidden)}
	taken := map[string]bool{}
	for _, folder := range h.folders {
		overlaps := func(path string) bool {
			return policy.Within(path, folder.Source) || policy.Within(folder.Source, path)
		}
		// A folder in another is shown with that.
		holds := func(other layer.Folder) bool {
			return other.Source != folder.Source && policy.Within(folder.Source, other.Source)
		}
		if !taken[folder.At[0]] && (folder.Source == "" || !slices.ContainsFunc(except, overlaps) && !slices.ContainsFunc(h.folders, holds)) {
			p.Folders, taken[folder.At[0]] = append(p.Folders, folder), true
		}
	}
	p.Throwaways = throwaways(h.git.workspace)
	return p
}

// throwaways looks at the top of the workspace and one folder down. Where the top
// has one, it also looks two folders down, for the packages of a monorepo.
func throwaways(workspace string) (found []layer.Throwaway) {
	const maxFolders = 256
	look := func(dirs ...string) {
		for _, dir := range dirs {
			for name, names := range tools().Throwaway {
				if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() && len(found) < maxThrowaways {
					found = append(found, layer.Throwaway{Dir: filepath.Join(dir, name), Names: names})
				}
			}
		}
	}
	below := func(dirs ...string) (folders []string) {
		for _, dir := range dirs {
			for _, e := range entries(dir + "/.") { // With the dot, a FIFO is an error and not a wait.
				if e.IsDir() && e.Name()[0] != '.' && tools().Throwaway[e.Name()] == nil && len(folders) < maxFolders {
					folders = append(folders, filepath.Join(dir, e.Name()))
				}
			}
		}
		return folders
	}
	look(workspace)
	monorepo, first := len(found) > 0, below(workspace)
	if look(first...); monorepo {
		look(below(first...)...)
	}
	return found
}

// prepareLayered points tools at the roots that the user has moved, and returns the files of the home folder.
func (h *Host) prepareLayered(home *os.Root, env, files map[string]string) {
	for _, t := range h.tools {
		maps.Copy(env, t.fill(t.Layered.Env))
		maps.Copy(files, t.fill(t.Layered.Files))
		root := t.usual
		if h.keepsRoot(t) {
			root = t.root
		}
		// Shims and scripts count on the variable even at the usual place.
		if t.Variable != "" && (root != t.usual || h.own[t.Variable] != "" && root != "") {
			env[t.Variable] = root
		}
		for name, real := range t.settings {
			if path := under(root, name); path != real {
				h.linkInHome(home, path, real)
			}
		}
	}
}

// linkInHome makes a path of the user's home folder lead somewhere in a command's. A failure costs only the tool.
func (h *Host) linkInHome(home *os.Root, path, target string) {
	if h.inHome(path) {
		_ = link(home, path[len(h.Home)+1:], target)
	}
}
