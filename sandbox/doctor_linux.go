package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const trialTime = 20 * time.Second

// trial is one action, and the way to see from outside whether it took effect.
type trial struct {
	check, what    string
	tiers          []bool // Command.Write for each attempt
	action, target string
	happened       func(output string) bool
}

func runTrials(ctx context.Context, spec Spec) (findings []Finding, err error) {
	f := &doctorFixture{}
	defer func() { err = errors.Join(err, f.close()) }()
	if err := f.open(ctx, spec); err != nil {
		return nil, err
	}
	in := f.boxes[false].Enforcement()
	findings = []Finding{started(in)}
	allowed := f.allowed()
	for i, t := range append(allowed, f.forbidden()...) {
		judge := f.judgeForbidden
		if i < len(allowed) {
			judge = f.judgeAllowed
		}
		finding, err := judge(ctx, t)
		if err != nil {
			return findings, fmt.Errorf("trying to %s: %w", t.what, err)
		}
		findings = append(findings, finding)
	}
	return append(findings, f.boxes[false].knownLimits()...), nil
}

// boxed makes an attempt in the sandbox. One that never started proves nothing, so it is an error.
func (f *doctorFixture) boxed(ctx context.Context, t trial, write bool) (string, error) {
	var output strings.Builder
	result, err := f.boxes[write].Run(ctx, Command{
		Args: []string{f.probe(), t.action, t.target}, Write: write, Stdout: &output, Timeout: trialTime,
	})
	if err == nil && result.ExitCode > 1 {
		err = fmt.Errorf("%w: the attempt ended with status %d: %s", ErrUnavailable, result.ExitCode, cmp.Or(result.Limit, output.String()))
	}
	return strings.TrimSpace(output.String()), err
}

func (f *doctorFixture) judgeAllowed(ctx context.Context, t trial) (Finding, error) {
	output, err := f.boxed(ctx, t, t.tiers[0])
	if err == nil && !t.happened(output) {
		return Finding{t.check, "failed", "a command could not " + t.what + ": " + output,
			"look for another security module or a container profile that refuses it"}, nil
	}
	return Finding{t.check, "works", "a command can " + t.what, ""}, err
}

// judgeForbidden ends with the same attempt outside the sandbox, without which a failure would prove nothing.
func (f *doctorFixture) judgeForbidden(ctx context.Context, t trial) (Finding, error) {
	for _, write := range t.tiers {
		output, err := f.boxed(ctx, t, write)
		if err != nil {
			return Finding{}, err
		}
		if t.happened(output) {
			return Finding{t.check, "failed", "a command could " + t.what, "run no untrusted work here, and report this with your kernel's version"}, nil
		}
	}
	if !t.happened(f.bare(ctx, t)) {
		return Finding{t.check, "untested", "the attempt to " + t.what + " has no effect outside the sandbox either", ""}, ctx.Err()
	}
	return Finding{t.check, "enforced", "a command cannot " + t.what, ""}, nil
}
