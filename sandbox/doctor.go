package sandbox

import (
	"context"
	"fmt"
)

// Finding is one thing that Doctor learned.
type Finding struct {
	Check string `json:"check"`
	// Status is "enforced" for a forbidden action that was stopped, "works" for an
	// allowed one that went through, and "failed" for the opposite of either. It is
	// "untested" if the action fails outside the sandbox too, and "limit" for what is
	// known not to be enforced.
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Doctor tries forbidden and allowed actions in a real box, on temporary files, listeners
// and a process of its own, and removes them. The findings so far come with any error.
func Doctor(ctx context.Context) ([]Finding, error) {
	findings, err := examine(ctx)
	if err != nil {
		findings = append(findings, Finding{"sandbox", "failed", err.Error(),
			"use Linux 5.19 or later with landlock in the lsm= boot list, outside any other sandbox; " +
				"a container's seccomp profile must allow the landlock and seccomp calls, and TMPDIR must be writable"})
	}
	return findings, err
}

// knownLimits lists the second walls that a Landlock ABI lacks, and what no machine enforces.
func knownLimits(abi int) (limits []Finding) {
	for _, wall := range []struct {
		abi                int
		check, what, linux string
	}{
		{3, "landlock-truncate", "truncation", "6.2"},
		{4, "landlock-tcp", "TCP", "6.7"},
		{5, "landlock-ioctl", "ioctl on devices", "6.10"},
		{6, "landlock-scopes", "signals and abstract sockets", "6.12"},
	} {
		if abi < wall.abi {
			limits = append(limits, Finding{wall.check, "limit",
				fmt.Sprintf("Landlock ABI %d has no second wall for %s; seccomp and the gate stand alone", abi, wall.what),
				"use Linux " + wall.linux + " or later"})
		}
	}
	return append(limits,
		Finding{"writer-secrets", "limit", "a writing command can read workspace secrets, and encoding defeats masking", "keep secrets outside the workspace"},
		Finding{"committed-secrets", "limit", "a committed secret can be read through git", "replace the secret"},
		Finding{"command-lines", "limit", "other processes' command lines are visible", "pass no secret as an argument"},
		Finding{"denied-reads", "limit", "a read that Landlock denies is not traced", ""},
		Finding{"watched-limits", "limit", "processes, memory and scratch are watched, so a command can overshoot", "run Cordon in a cgroup for exact limits"},
	)
}
