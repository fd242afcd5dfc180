package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/agents/trust"
)

// Places says where definitions and approvals are kept.
type Places struct {
	// Project is the workspace's real path.
	Project string
	// Home is Cordon's own folder, and UserHome the user's, or empty.
	Home, UserHome string
	// Records is Cordon's folder for this project. It must lie outside the workspace.
	Records string
}

// Roster is every definition that was found, by name, and within a name in order of precedence.
type Roster []Entry

// Load reads the three layers. A bad file becomes a rejected entry. With an
// error the roster is still usable, and nothing of the project's is ready.
func Load(places Places) (Roster, error) {
	root, err := os.OpenRoot(places.Project)
	if err != nil {
		return builtinEntries(), err
	}
	defer root.Close()
	user := []string{places.Home}
	if places.UserHome != "" {
		user = append(user, filepath.Join(places.UserHome, ".visvoai"), filepath.Join(places.UserHome, ".claude"))
	}
	var project []string
	for _, name := range []string{".cordon", ".visvoai", ".claude"} {
		project = append(project, filepath.Join(places.Project, name))
	}
	roster := Roster(slices.Concat(layer(root, SourceProject, project), layer(root, SourceUser, user), builtinEntries()))
	approved, err := trust.Agents(places.Records).Read()
	roster.resolveNames(approved)
	slices.SortStableFunc(roster, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return roster, err
}

// ReadFile reads one definition from anywhere, to check it. The entry is never ready to run.
func ReadFile(places Places, path string) Entry {
	root, err := os.OpenRoot(places.Project)
	if err != nil {
		return failed(path, err)
	}
	defer root.Close()
	entry := (&finder{project: root}).file(path)
	if entry.Status == Ready {
		entry.Status = Untrusted
	}
	return entry
}

func layer(root *os.Root, source string, parents []string) []Entry {
	w := finder{project: root, confined: source == SourceProject, seen: map[string]bool{}}
	for _, parent := range parents {
		w.names, w.bytes = 0, 0
		start := len(w.entries)
		w.folder(filepath.Join(parent, "agents"), 0)
		slices.SortStableFunc(w.entries[start:], func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	for i := range w.entries {
		w.entries[i].Source = source
	}
	return w.entries
}

// resolveNames gives each name to the first definition that may have it. A rejected file shadows nothing,
// and an untrusted one only within its layer, so neither can take a built-in away.
func (r Roster) resolveNames(approved map[string]trust.Approval) {
	taken, inLayer := map[string]bool{}, map[[2]string]bool{}
	for i := range r {
		e := &r[i]
		claim := [2]string{e.Source, e.Name}
		switch {
		case e.Status == Rejected:
			continue
		case taken[e.Name] || inLayer[claim]:
			e.Status = Shadowed
		case e.NeedsTrust && approved[e.Name].SHA256 != e.SHA256:
			e.Status, e.Approved = Untrusted, approved[e.Name].Text
		default:
			taken[e.Name] = true
		}
		inLayer[claim] = true
	}
}

// Ready returns the definitions that may run.
func (r Roster) Ready() []Definition {
	var defs []Definition
	for _, e := range r {
		if e.Status == Ready {
			defs = append(defs, e.Definition)
		}
	}
	return defs
}

// Named returns the entries of one name.
func (r Roster) Named(name string) Roster {
	return slices.DeleteFunc(slices.Clone(r), func(e Entry) bool { return e.Name != name })
}

// Describe words a problem of an entry as FILE:LINE: LEVEL: CAUSE. It can quote the file.
func (p Places) Describe(e Entry, problem Problem) string {
	level, cause := "warning", problem.Cause
	if problem.Fatal {
		level = "error"
	}
	if problem.Key != "" {
		cause = problem.Key + ": " + cause
	}
	return fmt.Sprintf("%s:%d: %s: %s", strings.TrimPrefix(e.Path, p.Project+"/"), problem.Line, level, cause)
}

// Trust records the approval of an entry as it was read, whatever its file holds by now.
func (p Places) Trust(e Entry) error {
	return trust.Agents(p.Records).Add(e.Name, trust.Approval{SHA256: e.SHA256, Text: e.Text})
}
