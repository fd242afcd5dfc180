package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/git"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// ProposalQuery says which change to read.
type ProposalQuery struct {
	// Base names the commit that the change is to be merged into.
	Base string
	// Uncommitted adds the work on disk, except for untracked files that the base ignores or that are among Outputs.
	Uncommitted bool
	Outputs     []fs.FileInfo
	// FromBase picks the files to read from the base commit.
	FromBase func(path string) bool
}

// Proposal is a change that awaits review.
type Proposal struct {
	// Base, MergeBase and Head are commit ids.
	Base, MergeBase, Head string
	// Upstream names the branch that stood in for a base that is behind it.
	Upstream string
	Files    []ProposedFile
	// BaseFiles holds what FromBase picked, and what links among those lead to.
	BaseFiles []BaseFile
	session   string
}

// BaseFile is a file of the base commit. The Text of a link is its target.
type BaseFile struct {
	Path, Text string
	Link       bool
}

// ProposedFile is the change to one file.
type ProposedFile struct {
	// From is the old path of a file that was renamed.
	Path, From string
	Deleted    bool
	// Diff is in the unified format, whatever the file holds and its attributes say.
	Diff string
	// Withheld says why no reviewer may be given Diff, which is then a part of it at most.
	Withheld string
}

// ReadProposal reads the change since the merge base, as a traced read-only run. Git runs only in its sandbox.
// At the time limit, the error matches context.DeadlineExceeded.
func (s *Session) ReadProposal(ctx context.Context, query ProposalQuery) (Proposal, error) {
	defer s.shared.events.flush(context.WithoutCancel(ctx))
	ctx, cancel := s.shared.Limits.bound(ctx)
	defer cancel()
	r := s.shared.newRoot(agents.Definition{Name: "review-diff"}, "read the change since "+query.Base)
	r.modelName, r.rights = "", policy.Rights{Tools: policy.Tools{"git_diff"}, Rules: s.shared.Rules}
	p := Proposal{session: r.sessionID}
	outcome, err := r.perform(ctx, func(ctx context.Context) error {
		arguments, _ := json.Marshal(map[string]string{"ref": query.Base}) // Strings always marshal.
		c := ownCall("diff", "git_diff", string(arguments))
		if err := r.announce(c); err != nil {
			return err
		}
		if err := r.readProposal(ctx, query, &p); err != nil {
			if errors.As(err, new(git.NoSpan)) {
				err = usageError{err}
			}
			return cmp.Or(r.fail(c, err.Error()), err)
		}
		return r.conclude(c, traces.ToolResult{Output: fmt.Sprintf("base %s, merge base %s, head %s, changed files: %d", p.Base, p.MergeBase, p.Head, len(p.Files))})
	})
	if err == nil && outcome.Status != traces.Done {
		err = fmt.Errorf("%s: %w", outcome.Reason, ctx.Err())
	}
	return p, err
}

// ownCall is a step of a review that no model asked for.
func ownCall(id, tool, arguments string) *call {
	return &call{
		Call:     model.Call{ID: id, Name: tool, Arguments: arguments},
		decision: policy.Decision{Verdict: policy.Allow, Reason: "a step of the review"},
	}
}

func (r *run) readProposal(ctx context.Context, query ProposalQuery, p *Proposal) error {
	sh := git.Shell(r.gitScript)
	span, err := sh.FindSpan(ctx, query.Base)
	if err != nil {
		return err
	}
	p.Base, p.MergeBase, p.Head, p.Upstream = span.Base, span.MergeBase, span.Head, span.Upstream
	tree, err := sh.Tree(ctx, span.Base)
	if err != nil {
		return err
	}
	blobs, err := sh.Read(ctx, tree, query.FromBase)
	if err != nil {
		return err
	}
	for _, b := range blobs {
		p.BaseFiles = append(p.BaseFiles, BaseFile{Path: b.Path, Text: b.Text, Link: b.Link})
	}
	p.Files, err = checkout{run: r, query: query, sh: sh}.read(ctx, span.MergeBase, span.Head, tree)
	// Of two entries for one path, the first is the one that is withheld.
	slices.SortStableFunc(p.Files, func(a, b ProposedFile) int { return strings.Compare(a.Path, b.Path) })
	p.Files = slices.CompactFunc(p.Files, func(a, b ProposedFile) bool { return a.Path == b.Path })
	return err
}

func (r *run) gitScript(ctx context.Context, c git.Command) error {
	result, err := r.box.Run(ctx, sandbox.Command{
		Args: append([]string{"sh", "-c", c.Args[0], "sh"}, c.Args[1:]...), Timeout: gitTimeout,
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
	})
	switch {
	case err != nil:
		return boxFailure(ctx, err)
	case result.Limit != "":
		return fmt.Errorf("git was killed at a limit: %s", result.Limit)
	case result.ExitCode != 0:
		return git.Exit(result.ExitCode)
	}
	return nil
}
