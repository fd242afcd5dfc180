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

func examine(ctx context.Context, spec Spec) (findings []Finding, err error) {
	c := &doctorFixture{}
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.open(ctx, spec); err != nil {
		return nil, err
	}
	in := c.boxes[false].Enforcement()
	findings = []Finding{started(in)}
	allowed := c.allowed()
	for i, t := range append(allowed, c.forbidden()...) {
		judge := c.judgeForbidden
		if i < len(allowed) {
			judge = c.judgeAllowed
		}
		finding, err := judge(ctx, t)
		if err != nil {
			return findings, fmt.Errorf("trying to %s: %w", t.what, err)
		}
		findings = append(findings, finding)
	}
	return append(findings, c.boxes[false].knownLimits()...), nil
}

// boxed makes an attempt in the sandbox. One that never started proves nothing, so it is an error.
func (c *doctorFixture) boxed(ctx context.Context, t trial, write bool) (string, error) {
	var output strings.Builder
	result, err := c.boxes[write].Run(ctx, Command{
		Args: []string{c.probe(), t.action, t.target}, Write: write, Stdout: &output, Timeout: trialTime,
	})
	if err == nil && result.ExitCode > 1 {
		err = fmt.Errorf("%w: the attempt ended with status %d: %s", ErrUnavailable, result.ExitCode, cmp.Or(result.Limit, output.String()))
	}
	return strings.TrimSpace(output.String()), err
}

func (c *doctorFixture) judgeAllowed(ctx context.Context, t trial) (Finding, error) {
	output, err := c.boxed(ctx, t, t.tiers[0])
	if err == nil && !t.happened(output) {
		return Finding{t.check, "failed", "a command could not " + t.what + ": " + output,
			"look for another security module or a container profile that refuses it"}, nil
	}
	return Finding{t.check, "works", "a command can " + t.what, ""}, err
}

// judgeForbidden ends with the same attempt outside the sandbox, without which a failure would prove nothing.
func (c *doctorFixture) judgeForbidden(ctx context.Context, t trial) (Finding, error) {
	for _, write := range t.tiers {
		output, err := c.boxed(ctx, t, write)
		if err != nil {
			return Finding{}, err
		}
		if t.happened(output) {
			return Finding{t.check, "failed", "a command could " + t.what, "run no untrusted work here, and report this with your kernel's version"}, nil
		}
	}
	if !t.happened(c.bare(ctx, t)) {
		return Finding{t.check, "untested", "the attempt to " + t.what + " has no effect outside the sandbox either", ""}, ctx.Err()
	}
	return Finding{t.check, "enforced", "a command cannot " + t.what, ""}, nil
}
