package supervisor

import (
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/undo"
)

// Diff is what one run changed, whether or not it has been undone since.
type Diff struct {
	// Run is the run's whole id.
	Run string
	// Files are in the order of their paths. A path comes more than once only if
	// the run's changes to it cannot be told in one patch from those that others made between.
	Files []FileDiff
	// Notes name the run's effects that Files does not hold.
	Notes []string
}

// FileDiff is a run's change to one path.
type FileDiff struct {
	// Path is relative to the workspace.
	Path string `json:"path"`
	// Action is create, delete, modify, chmod, or open while a command may still write it.
	Action string `json:"action"`
	Folder bool   `json:"folder"`
	Binary bool   `json:"binary"`
	// Patch is in git's format, with secret values masked. It is not safe for a terminal.
	Patch string `json:"patch"`
	// Note says what Patch leaves out.
	Note string `json:"note,omitempty"`
}

// Diff returns the changes of the run that an id, or its unique prefix, names. The run may still
// be going. If a stored copy is missing, the error comes with all the rest.
func (s *Session) Diff(run string) (Diff, error) {
	t, err := s.shared.findTarget(run)
	if err != nil {
		return Diff{}, err
	}
	secrets, err := policy.NewSecrets(s.shared.Grants.Secrets)
	if err == nil {
		err = s.shared.learnSecrets()
	}
	if err != nil {
		return Diff{}, err
	}
	differences, err := undo.Diff(s.shared.journals(), t.journal, undo.Censor{Hidden: secrets.Match, Mask: s.shared.secrets.Text})
	diff := Diff{Run: t.ID, Notes: t.notes}
	for _, d := range differences {
		diff.Files = append(diff.Files, FileDiff(d))
	}
	if t.running() {
		diff.Notes = append(diff.Notes, "the run is still going")
	}
	return diff, err
}
