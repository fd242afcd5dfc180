package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// service listens outside the sandbox. It speaks first, as a database may, and then echoes.
func (f *fixture) service(address string) (listener net.Listener, port string, calls *atomic.Int32) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		f.Skip(err) // no IPv6
	}
	f.Cleanup(func() { listener.Close() })
	calls = new(atomic.Int32)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			go func() {
				defer conn.Close()
				fmt.Fprintln(conn, "outside")
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	f.set("port", port)
	return listener, port, calls
}

func talkTo(host string) string {
	return "exec 3<>/dev/tcp/" + host + "/$port && echo ping >&3 && head -n2 <&3"
}

func TestAnAllowedLoopbackPortTakesPlainTCP(t *testing.T) {
	f := newFixture(t)
	listener, port, calls := f.service("127.0.0.1:0")
	talk, s := talkTo("127.0.0.1"), f.site(false)
	_, result := f.run(f.start(s.spec), talk)
	if r := result.Refused; len(r) != 1 || !strings.HasSuffix(r[0].Reason, "--allow-host 127.0.0.1:"+port) || calls.Load() != 0 {
		t.Errorf("without the flag: %+v", result)
	}
	var denied atomic.Value
	s.spec.Hosts, s.spec.CheckHost = []string{"127.0.0.1:" + port}, func(_ context.Context, authority string) error {
		if denied.Load() == authority {
			return errors.New("a rule covers it")
		}
		return nil
	}
	box := f.start(s.spec)
	if out, result := f.succeed(box, "("+talkTo("::1")+") 2>/dev/null || "+"("+talk+")"); out != "outside\nping\n" || len(result.Refused) > 0 || !s.saw("127.0.0.1", true) {
		t.Errorf("allowed: %q, %+v", out, result)
	}
	if result, err := box.Run(t.Context(), Command{Args: Shell(f.vars + talk)}); err != nil || result.ExitCode == 0 || len(result.Refused) != 1 {
		t.Errorf("a read-only command: %+v, %v", result, err)
	}
	for _, name := range []string{"127.0.0.1:", "localhost:"} {
		denied.Store(name + port)
		if _, result := f.run(box, talk); result.ExitCode == 0 || len(result.Refused) != 1 || result.Refused[0].Reason != "a rule covers it" {
			t.Errorf("with %s denied: %+v", name, result)
		}
	}
	if denied.Store(""); calls.Load() != 1 {
		t.Errorf("the service had %d calls", calls.Load())
	}
	// Only a run with a network of its own can listen where the service does.
	const own = "$probe sys socket 2 1 0 , bind r:0 in:127.0.0.1:$port , listen r:0 1 , socket 2 1 0 , connect r:3 in:127.0.0.1:$port" +
		" , write r:3 s:hello 5 , accept r:0 0 0 , read r:6 out:8 8"
	if box.setup.Private {
		if out, _ := f.succeed(box, own); !strings.Contains(out, "hello") || calls.Load() != 1 {
			t.Errorf("the run's own listener: %s", out)
		}
	}
	listener.Close()
	if out, result := f.run(box, talk); !strings.Contains(out, "refused") || len(result.Refused) > 0 {
		t.Errorf("with the service stopped: %q, %+v", out, result)
	}
}

func TestLocalhostOpensBothAddresses(t *testing.T) {
	f := newFixture(t)
	for _, host := range []string{"127.0.0.1", "::1"} {
		_, port, _ := f.service(net.JoinHostPort(host, "0"))
		if out, _ := f.succeed(f.start(Spec{Write: true, Hosts: []string{"localhost:" + port}}), talkTo(host)); out != "outside\nping\n" {
			t.Errorf("%s: %q", host, out)
		}
	}
}

func TestTheUsersProxyStaysOutOfARun(t *testing.T) {
	f := newFixture(t)
	names := []string{"HTTPS_PROXY", "all_proxy"}
	for _, name := range names {
		f.Setenv(name, "http://me:hunter2@proxy.test")
	}
	for _, write := range []bool{false, true} {
		if out, _ := f.succeed(f.start(Spec{Write: write, Env: names}), "env"); strings.Contains(out, "hunter2") || !strings.Contains(out, "PATH=") {
			t.Error(out)
		}
	}
}
