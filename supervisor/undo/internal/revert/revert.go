package revert

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/journal"
)

// clash is an error that makes one path a conflict. It is worded for the user.
type clash string

func (c clash) Error() string { return string(c) }

// version is a state, and where its contents are if the store does not have them.
type version struct {
	journal.State
	// inWorkspace is the path at which the state was observed.
	inWorkspace string
	merged      *string
}

// sameContents ignores permissions.
func sameContents(a, b journal.State) bool {
	a.Mode, b.Mode = a.Mode.Type(), b.Mode.Type()
	return a.Same(b)
}

// revert takes steps out of now, the latest first.
func (ev *evidence) revert(now version, steps []step) (_ version, err error) {
	for _, s := range slices.Backward(joined(steps)) {
		if now, err = ev.revertOne(now, s.After, s.Before); err != nil {
			return version{}, err
		}
	}
	return now, nil
}

// revertOne carries the change from left to found over to now.
func (ev *evidence) revertOne(now version, left, found journal.State) (version, error) {
	switch {
	case now.Same(found):
		return now, nil
	case now.Same(left) && !sameContents(left, found):
		return version{State: found}, nil
	case now.Mode.IsDir() && found.Mode.IsDir() && !left.Mode.IsDir():
		return now, nil // somebody has made the folder again
	case !now.Exists:
		return now, clash("it has been deleted or moved since")
	case !left.Exists:
		return now, clash("something else has been put there since")
	case now.Mode.Type() != left.Mode.Type():
		return now, clash("it has been replaced since by another kind of file")
	case !found.Exists || found.Mode.Type() != left.Mode.Type():
		return now, clash("it would be removed, but has changed since")
	}
	mode, err := mergeModes(left.Mode, now.Mode, found.Mode)
	if err == nil {
		now, err = ev.mergeContents(now, left, found)
	}
	now.Mode = mode
	return now, err
}

func mergeModes(base, ours, theirs fs.FileMode) (fs.FileMode, error) {
	switch {
	case theirs == base || theirs == ours:
		return ours, nil
	case ours == base:
		return theirs, nil
	}
	return 0, clash("its mode has changed since")
}

func (ev *evidence) mergeContents(now version, left, found journal.State) (version, error) {
	switch {
	case sameContents(left, found), sameContents(now.State, found):
		return now, nil
	case sameContents(now.State, left):
		return version{State: found}, nil
	case !left.IsFile():
		return now, clash("the link has changed since")
	case now.SHA256 == "" || left.SHA256 == "":
		return now, clash("it has changed since")
	case max(now.Size, left.Size, found.Size) > maxText:
		return now, clash("it has changed since, and is too large to merge")
	}
	var texts [3]string
	for i, v := range []version{{State: left}, now, {State: found}} {
		text, err := ev.text(v)
		if err != nil {
			return now, err
		}
		if texts[i] = text; isBinary(text) {
			return now, clash("it is a binary file, and has changed since")
		}
	}
	merged, ok := merge(texts[0], texts[1], texts[2])
	if !ok {
		return now, clash("the same lines have changed since")
	}
	hash := sha256.Sum256([]byte(merged))
	now.SHA256, now.Size, now.Modified, now.merged = hex.EncodeToString(hash[:]), int64(len(merged)), 0, &merged
	return now, nil
}

func (ev *evidence) open(v version) (io.ReadCloser, error) {
	switch {
	case v.merged != nil:
		return io.NopCloser(strings.NewReader(*v.merged)), nil
	case v.inWorkspace != "":
		return ev.tree.open(v.inWorkspace)
	case v.Unstored != "":
		return nil, clash("it was recorded as not undoable: " + v.Unstored)
	}
	return ev.Project.Copies().Open(v.State)
}

// text returns a file's contents, a link's target, or nothing.
func (ev *evidence) text(v version) (string, error) {
	if !v.IsFile() {
		return v.Target, nil
	}
	contents, err := ev.open(v)
	if err != nil {
		return "", err
	}
	defer contents.Close()
	var text strings.Builder
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(&text, hash), io.LimitReader(contents, v.Size))
	// A command may have put a link to a secret in its place for a moment, whose lines a merge would then copy.
	if err == nil && v.merged == nil && v.inWorkspace != "" && v.SHA256 != "" && hex.EncodeToString(hash.Sum(nil)) != v.SHA256 {
		err = clash("it changed while it was being read")
	}
	return text.String(), err
}
