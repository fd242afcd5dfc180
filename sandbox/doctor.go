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
// The box has the backend that Choose picks, and takes only Backend, Image, Worker and Progress from like.
func Doctor(ctx context.Context, like Spec) (findings []Finding, err error) {
	backend, notice, err := Choose(ctx, like.Backend)
	if notice != "" {
		findings = []Finding{{"backend", "limit", notice, ""}}
	}
	if err == nil {
		spec := Spec{Backend: backend}
		if backend == Docker {
			spec.Image, spec.Worker, spec.Progress = like.Image, like.Worker, like.Progress
		}
		var tried []Finding
		tried, err = examine(ctx, spec)
		findings = append(findings, tried...)
	}
	if err != nil {
		fix := "use Linux 5.19 or later with landlock in the lsm= boot list, outside any other sandbox; " +
			"a container's seccomp profile must allow the landlock and seccomp calls, and TMPDIR must be writable"
		if backend == Docker || like.Backend == Docker {
			fix = "set DOCKER_HOST to an engine that you may use and that sees this machine's files, TMPDIR included"
		}
		findings = append(findings, Finding{"sandbox", "failed", err.Error(), fix})
	}
	return findings, err
}

func started(e Enforcement) Finding {
	detail := "seccomp and the write gate"
	if e.LandlockABI > 0 {
		detail = fmt.Sprintf("Landlock ABI %d, %s", e.LandlockABI, detail)
	}
	if e.Backend == Docker {
		detail += ", in a container of " + e.Image
	}
	return Finding{"sandbox", "works", detail, ""}
}

// knownLimits lists the second walls that a Landlock ABI lacks, and what the backend enforces on no machine.
func knownLimits(e Enforcement) (limits []Finding) {
	abi := e.LandlockABI
	for _, wall := range []struct {
		abi                int
		check, what, linux string
	}{
		{3, "landlock-truncate", "truncation", "6.2"},
		{4, "landlock-tcp", "TCP", "6.7"},
		{5, "landlock-ioctl", "ioctl on devices", "6.10"},
		{6, "landlock-scopes", "signals and abstract sockets", "6.12"},
	} {
		if abi > 0 && abi < wall.abi {
			limits = append(limits, Finding{wall.check, "limit",
				fmt.Sprintf("Landlock ABI %d has no second wall for %s; seccomp and the gate stand alone", abi, wall.what),
				"use Linux " + wall.linux + " or later"})
		}
	}
	if abi == 0 {
		limits = append(limits, Finding{"landlock", "limit", "the engine's kernel has no Landlock; mounts, seccomp and the gate stand alone", ""})
	}
	if e.Backend == Landlock {
		limits = append(limits,
			Finding{"writer-secrets", "limit", "a writing command can read workspace secrets, and encoding defeats masking", "keep secrets outside the workspace"},
			Finding{"command-lines", "limit", "other processes' command lines are visible", "pass no secret as an argument"})
	}
	watched := Finding{"watched-limits", "limit", "processes, memory and scratch are watched, so a command can overshoot", "run Cordon in a cgroup for exact limits"}
	if e.Limits == "cgroup" {
		watched.Detail, watched.Fix = "scratch is watched, so a command can overshoot", ""
	}
	return append(limits,
		Finding{"committed-secrets", "limit", "a committed secret can be read through git", "replace the secret"},
		Finding{"denied-reads", "limit", "a read that is denied outside the workspace, or by Landlock, is not traced", ""},
		watched)
}
