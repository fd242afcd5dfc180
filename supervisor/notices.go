package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/internal/undo"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// maxNoticePaths is how many paths a model is told by name.
const maxNoticePaths = 40

// tell lets the conversation that made some changes know that they were undone or redone.
func (v *reversal) tell() error {
	dir := filepath.Join(v.Project.SessionsDir(), v.target.Session)
	if _, err := history.ReadHead(dir); err != nil || len(v.report.Files)+len(v.gitChanges) == 0 {
		return nil //nolint:nilerr // There is no conversation to tell.
	}
	var paths []string
	for _, f := range v.report.Files[:min(len(v.report.Files), maxNoticePaths)] {
		paths = append(paths, fmt.Sprintf("%.300q", v.secrets.Text(f.Path)))
	}
	if more := len(v.report.Files) - len(paths); more > 0 {
		paths = append(paths, fmt.Sprintf("and %d more", more))
	}
	if len(v.gitChanges) > 0 {
		paths = append(paths, "git's branches, stash or index")
	}
	did := "undid"
	if v.verb == undo.Redo {
		did = "put back"
	}
	whose := v.target.Agent + " run " + v.target.ID
	if slices.ContainsFunc(v.targets[1:], func(t target) bool { return t.Parent != v.target.ID }) {
		whose += " and of later runs"
	} else if len(v.targets) > 1 {
		whose += " and of its subagents"
	}
	return history.Post(dir, v.report.By, history.Notice{Run: turnOf(v.target.Run), Text: fmt.Sprintf(
		"[From Cordon: the user %s the changes of %s to %s. Read these again before you rely on them, and do not reverse this unasked.]",
		did, whose, strings.Join(paths, ", "))})
}

// withNotices adds those that wait for a root run to a message, and removes them once keep has stored it.
func (r *run) withNotices(message *model.Message, keep func() error) error {
	if r.parent != "" {
		return keep()
	}
	notices, damage := history.Notices(r.sessionDir())
	due := slices.Concat(r.history.Untold, notices)
	if len(due) > 0 {
		// Without the thread, all are told. The model does not remember the turns that a rewind took out.
		t, _ := r.readThread()
		due = slices.DeleteFunc(due, func(n history.Notice) bool { return t.Dropped[n.Run] })
	}
	text := lastText(message)
	for _, n := range due {
		*text += "\n\n" + n.Text
	}
	r.history.Untold = nil
	if err := keep(); err != nil {
		return err
	}
	if err := r.log.Told(outbound(r, due)); err != nil {
		return err
	}
	for _, n := range notices {
		damage = errors.Join(damage, n.Told())
	}
	if damage != nil {
		return r.record(traces.Notice{Text: "the model may not know of an undo: " + damage.Error()})
	}
	return nil
}

// lastText is where Cordon's own words join a message.
func lastText(message *model.Message) *string {
	if n := len(message.Results); n > 0 {
		return &message.Results[n-1].Text
	}
	return &message.Text
}
