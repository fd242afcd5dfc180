package wire

// Proposal is a change to git's or an editor's configuration that is not known to be harmless.
type Proposal struct {
	// ID identifies the path with what it holds before and after.
	ID string
	// Path is relative if it lies in the workspace.
	Path string
	// Why completes "asked because". Both it and Diff hold a run's text, unescaped.
	Why, Diff string
}

// NoReviewer says why a Proposal is refused where it cannot be put to the user.
const NoReviewer = "that needs the user's approval, and nobody can be asked here"
