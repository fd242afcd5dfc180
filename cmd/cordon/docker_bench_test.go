package main

import (
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/sandbox"
)

// BenchmarkAgainstDockerExec runs one command in one container, both ways. They take turns in batches,
// since the engine is still clearing up after an exec when the docker command returns.
func BenchmarkAgainstDockerExec(b *testing.B) {
	b.Run("reader", func(b *testing.B) { againstDockerExec(b, false) })
	b.Run("writer", func(b *testing.B) { againstDockerExec(b, true) })
}

func againstDockerExec(b *testing.B, write bool) {
	e, dir := sharedEngine(b), b.TempDir()
	workspace, err := sandbox.OpenWorkspace(dir)
	if err != nil {
		b.Fatal(err)
	}
	box, err := sandbox.Start(b.Context(), sandbox.Spec{Workspace: workspace, Backend: sandbox.Docker, Worker: binary, Write: write})
	if err != nil {
		b.Fatal(err)
	}
	defer box.Close()
	id, args := e.containers(b, dir)[0], sandbox.Shell("echo hello")
	const batch = 20
	timed := func(call func() string) time.Duration {
		started := time.Now()
		for range batch {
			if said := call(); said != "hello" {
				b.Fatalf("the command said %q", said)
			}
		}
		return time.Since(started) / batch
	}
	var ours, theirs time.Duration
	for b.Loop() {
		ours += timed(func() string {
			var out strings.Builder
			if _, err := box.Run(b.Context(), sandbox.Command{Args: args, Stdout: &out, Write: write}); err != nil {
				b.Fatal(err)
			}
			return strings.TrimSpace(out.String())
		})
		theirs += timed(func() string { return e.docker(b, append([]string{"exec", id}, args...)...) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000/float64(b.N), "call-ms")
	b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "exec-ms")
	b.ReportMetric(float64(ours)/float64(theirs), "call/exec")
}
