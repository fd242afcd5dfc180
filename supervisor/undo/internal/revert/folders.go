package revert

import (
	"path/filepath"
	"slices"
)

// fitFolders drops the moves that their folders do not allow, and orders the rest: removals from
// the bottom up, then everything else from the top down. The moves come in with folders first.
func (p *planner) fitFolders() error {
	var removals, rest []Move
	going := map[string]bool{}
	for _, m := range slices.Backward(p.Moves) {
		fits, err := p.leavesNothingBehind(m, going)
		switch {
		case err != nil:
			return err
		case !fits:
		case m.to.Exists:
			rest = append(rest, m)
		default:
			removals, going[m.Path] = append(removals, m), true
		}
	}
	p.Moves = removals
	for _, m := range slices.Backward(rest) {
		placed, err := p.hasFolder(m)
		if err != nil {
			return err
		}
		// From here on, the tree answers for the folders as they will be.
		p.evidence.tree.folders[m.Path] = placed && m.to.Mode.IsDir()
		if placed {
			p.Moves = append(p.Moves, m)
		} else {
			p.conflict(m.Path, "its folder has been deleted, moved or replaced since", p.evidence.changersAbove(m.Path))
		}
	}
	slices.Sort(p.Kept)
	return nil
}

func (p *planner) leavesNothingBehind(m Move, going map[string]bool) (bool, error) {
	if !m.from.Mode.IsDir() || m.to.Mode.IsDir() {
		return true, nil
	}
	empty, err := p.evidence.tree.holdsOnly(m.Path, going)
	switch {
	case empty || err != nil:
	case m.to.Exists:
		p.conflict(m.Path, "a folder that is not empty is in its place", m.others)
	case !p.Kinds[m.Path].Output():
		p.Kept = append(p.Kept, m.Path)
	}
	return empty, err
}

func (p *planner) hasFolder(m Move) (bool, error) {
	if m.from.Exists || m.from.inWorkspace == "" {
		return true, nil
	}
	return p.evidence.tree.isFolder(filepath.Dir(m.Path))
}

// changersAbove returns the other runs' changes to the folders above a path.
func (ev *evidence) changersAbove(path string) (steps []step) {
	if ev.removers == nil {
		ev.removers = map[string][]step{}
		for _, j := range ev.all {
			for _, s := range j.Steps {
				if s.Before.Mode.IsDir() && !s.After.Mode.IsDir() && !ev.includes(j.Run) {
					ev.removers[s.Path] = append(ev.removers[s.Path], step{Step: s, run: j.Run})
				}
			}
		}
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		steps = append(steps, ev.removers[dir]...)
	}
	return steps
}
