package sandbox

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAWriterWaitsForTheAnswerAndItsTimeoutDoesToo(t *testing.T) {
	f := newFixture(t)
	s := f.site(false, "curl")
	f.write("www/file", "served")
	var box *Box
	var asked HostRequest
	s.spec.Hosts = s.spec.Hosts[1:]
	s.spec.AskHost = func(_ context.Context, request HostRequest) error {
		asked = request
		defer box.HoldTimeouts()()
		// This one would end at its limit, long before it prints.
		result, err := box.Run(t.Context(), Command{Args: Shell("sleep 0.2; echo"), Timeout: time.Millisecond})
		if result.Limit != "" {
			return errors.New(result.Limit)
		}
		return err
	}
	box = f.start(s.spec)
	var out strings.Builder
	script := "curl -sS " + s.url + "/file"
	result, err := box.Run(t.Context(), Command{ID: "call", Args: Shell(script), Write: true, Stdout: &out})
	if w := asked.Writers; err != nil || out.String() != "served" || len(w) != 1 || w[0].ID != "call" || w[0].Line != script {
		t.Errorf("%q, %+v, %v, asked %+v", &out, result, err, asked)
	}
	if result, err = box.Run(t.Context(), Command{Args: Shell("sleep 600"), Timeout: time.Millisecond}); err != nil || result.Limit == "" {
		t.Errorf("after the answer: %+v, %v", result, err)
	}
}

func TestAQuestionEndsWithItsCommand(t *testing.T) {
	f := newFixture(t)
	s := f.site(false, "curl")
	withdrawn := make(chan struct{})
	s.spec.Hosts, s.spec.AskHost = nil, func(ctx context.Context, _ HostRequest) error {
		defer close(withdrawn)
		err := os.WriteFile(f.top+"/ws/asked", nil, 0o644)
		<-ctx.Done()
		return errors.Join(err, ctx.Err())
	}
	_, result := f.run(f.start(s.spec), "curl -sS $url/file & until [ -e asked ]; do sleep 0.01; done")
	<-withdrawn
	if r := result.Refused; len(r) != 1 || !strings.Contains(r[0].Reason, "while the user was being asked") {
		t.Errorf("%+v", result)
	}
}

func TestWithNoHostTheProxyNamesTheFlag(t *testing.T) {
	f := newFixture(t)
	s := f.site(false, "curl")
	s.spec.Hosts = nil
	_, result := f.run(f.start(s.spec), "curl -fsS $url/file")
	if r := result.Refused; len(r) != 1 || !strings.HasSuffix(r[0].Reason, "--allow-host "+strings.TrimPrefix(s.url, "http://")) {
		t.Errorf("%+v", result)
	}
}
