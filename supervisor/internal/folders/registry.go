package folders

import (
	"os"
	"path/filepath"
	"strings"
)

// Registry is the projects in one Cordon home. Records never move, so a running session and the
// paths inside caches outlive a rename of the project.
type Registry struct{ home string }

// In returns the registry of a Cordon home, which need not exist.
func In(home string) Registry { return Registry{home} }

// Binding is a folder with its records.
type Binding struct {
	registry Registry
	root     string
	identity identity
	note     note
	// replaced is the history of another folder that was last seen at the same path.
	replaced string
}

func (r Registry) recordsDir(id string) string { return filepath.Join(r.home, "projects", id) }

func (r Registry) has(id string) bool {
	_, err := os.Stat(r.recordsDir(id))
	return err == nil
}

// Find returns the binding of the folder at a real path, and notes where it is now if it has records.
// It costs the same with any number of projects.
func (r Registry) Find(root string) (Binding, error) {
	who, err := identify(root)
	if err != nil {
		return Binding{}, err
	}
	b := Binding{registry: r, root: root, identity: who}
	if err := b.choose(); err != nil {
		return Binding{}, err
	}
	if r.has(b.note.History) || r.has(b.note.Trust) {
		_ = b.save() // Records can be read where they cannot be written.
	}
	return b, nil
}

// choose settles which history and trust are the folder's.
func (b *Binding) choose() error {
	r, path := b.registry, digest(b.root)
	last, seen, err := r.read(path)
	if err != nil {
		return err
	}
	id := b.identity.id
	own, _, err := r.read(id)
	if twin := digest(id + b.root); err == nil && (last.Folder == twin || b.isTwinOf(own)) {
		id = twin
		own, _, err = r.read(id)
	}
	history, trust := id, id
	switch {
	case own.Folder == id:
		history, trust = own.History, own.Trust
	case last.Folder == id:
		history, trust = last.History, last.Trust
	case b.identity.lasting && r.has(id):
	case !seen && r.has(path):
		// Records that are named after a path have no note until a folder has taken them. Only the first gets them.
		history, trust = path, path
	case !r.lastSeenAt(last, path):
	case !b.identity.lasting || !last.Lasting || last.Home != r.homeID():
		// It may be the same project or not. Trust needs proof.
		history = last.History
	case r.has(last.History):
		b.replaced = last.History
	}
	b.note = note{
		V: noteVersion, Path: path, Name: strings.ToValidUTF8(b.root, "?"),
		Folder: id, Lasting: b.identity.lasting, History: history, Trust: trust,
	}
	return err
}

// isTwinOf reports whether another folder has this one's identity, as in a snapshot or an image of a disk.
func (b Binding) isTwinOf(n note) bool {
	if n.Folder == "" || n.Path == digest(b.root) {
		return false
	}
	if other, err := identify(n.Name); err != nil || other != b.identity {
		return false
	}
	here, _ := os.Stat(b.root)
	there, _ := os.Stat(n.Name)
	return !os.SameFile(here, there) // A link or a bind mount shows the same folder.
}

// lastSeenAt reports whether the folder of a note has not turned up at another path since.
func (r Registry) lastSeenAt(n note, path string) bool {
	if n.Folder == "" {
		return false
	}
	own, _, _ := r.read(n.Folder) // One that cannot be read names no other path.
	return own.Folder == "" || own.Path == path
}

func (r Registry) homeID() string {
	if who, _ := identify(r.notesDir()); who.lasting {
		return who.id
	}
	return ""
}

// Register notes the path of a folder that is about to get records. One that is noted already is left
// as it is, since it may have adopted a history after this Binding was found.
func (b Binding) Register() error {
	last, _, err := b.registry.read(b.note.Path)
	if err != nil || last.Folder == b.note.Folder {
		return err
	}
	return b.save()
}

// save writes only what has changed.
func (b Binding) save() error {
	r, n := b.registry, b.note
	if err := os.MkdirAll(r.notesDir(), 0o700); err != nil {
		return err
	}
	n.Home = r.homeID()
	// The path's note comes first, so that no crash leaves records for a second folder to take.
	if err := r.write(n.Path, n); err != nil || !n.Lasting {
		return err
	}
	return r.write(n.Folder, n)
}

// HistoryDir returns the folder of traces, journals, caches and the index.
func (b Binding) HistoryDir() string { return b.registry.recordsDir(b.note.History) }

// TrustDir returns the folder of what the user has approved, or "" for the zero Binding.
func (b Binding) TrustDir() string {
	if b.note.Trust == "" {
		return ""
	}
	return b.registry.recordsDir(b.note.Trust)
}

// Replaced returns the id of the history of another folder that was last seen at this path.
// It is "" if there is none, or once this folder has records.
func (b Binding) Replaced() string { return b.replaced }

// Moved reports whether the path no longer leads to the folder.
func (b Binding) Moved() bool {
	if b.root == "" {
		return false
	}
	now, err := identify(b.root)
	return err != nil || b.identity.lasting && now != b.identity
}
