// Package layer shows the user's tool folders in a private view, under a layer that takes the writes.
//
// Each run and tier writes a layer of its own. When the run ends, that is merged into the layer that
// the project keeps for the tier. A reader also sees the writers' layers; a writer never sees a reader's.
// The user's folders are never written. What a run that was killed wrote is dropped, and nothing is
// synced, so a power cut can tear a file in a kept layer. A store may be deleted between runs.
//
// The supervisor calls Open and Close, and treats what it finds in a layer as hostile. The worker calls
// Mount in its new namespaces, before it confines itself.
package layer

// Plan says what is shown. Its paths are absolute.
type Plan struct {
	// Home is the real path of the user's home folder. Commands find a private folder there.
	Home    string
	Folders []Folder
	// Hidden lists real paths that are left out of the user's folders.
	Hidden []string
	// Throwaways lie in the workspace, and are for readers alone.
	Throwaways []Throwaway
}

// Folder is one folder of a tool, in which writes are kept.
type Folder struct {
	// Source is the real path of the user's own folder, or "" if there is none.
	Source string
	// At lists where commands find it. Without a Source it is one path below Home.
	At []string
	// Installs keeps the user's files removed once a run has removed them, as an upgrade needs.
	// In other folders they are back in the next run, so that cleaning a cache costs no download.
	Installs bool
}

// Throwaway is a folder whose subfolders of some names take writes that end with the run.
type Throwaway struct {
	Dir   string
	Names []string
}
