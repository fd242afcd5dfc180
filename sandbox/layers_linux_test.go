package sandbox

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/policy"
)

// newToolsFixture gives the user a Maven repository, with a credential beside it.
func newToolsFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.write("home/.m2/repository/a/jar", "old")
	f.write("home/.m2/settings.xml", "<password>"+token+"</password>")
	f.write("home/.cache/pre-commit/patch1", token)
	f.write("home/.cache/pre-commit/db.db", "old")
	f.write("home/.cache/pre-commit/repo1/hook", "")
	f.vars += `no() { ! "$@"; }; is() { test "$(cat "$1")" = "$2"; }; `
	return f
}

// startLayered skips the test where there is no view.
func (f *fixture) startLayered(spec Spec) *Box {
	f.Helper()
	spec.Cache = f.top + "/home/.cordon/cache"
	box := f.startPrivate(spec)
	if inContainer() {
		f.Skip("a container has no layers")
	}
	if box.layers == nil {
		f.Fatal(box.noLayers)
	}
	return box
}

// inTier runs a script that must succeed.
func (f *fixture) inTier(box *Box, write bool, script string) {
	f.Helper()
	if out, result := f.runAs(box, write, "set -ex; "+script); result.ExitCode != 0 {
		f.Fatalf("%+v\n%s", result, out)
	}
}

func TestLayersTakeTheWritesAndKeepThemByTier(t *testing.T) {
	f := newToolsFixture(t)
	before := f.snapshot("home/.m2", "home/.cache")
	box := f.startLayered(Spec{Write: true})
	f.inTier(box, false, "cd; is .m2/repository/a/jar old; no test -e .m2/repository/a/new; no test -e .cache/uv; echo r > .m2/repository/r")
	f.inTier(box, true, "cd; no test -e .m2/repository/r; mkdir .cache/uv; echo w | tee .m2/repository/a/{jar,new} .cache/uv/w .profile")
	const written = "cd; is .m2/repository/a/jar w; is .m2/repository/a/new w; is .cache/uv/w w; "
	f.inTier(box, false, written)
	if r, err := box.File(t.Context(), FileOp{Tool: "write_file", Path: f.top + "/home/.m2/repository/b", Content: "x"}); err != nil || len(r.Refused) != 1 {
		t.Errorf("a file tool took the layer for the user's folder: %+v, %v", r, err)
	}
	running := f.startLayered(Spec{})
	f.inTier(running, false, "cd; is .m2/repository/a/jar old; no test -e .cache/uv")
	f.must(box.Close())
	f.inTier(running, false, written+"is .m2/repository/r r")
	f.inTier(f.startLayered(Spec{Write: true}), true, written+"no test -e .m2/repository/r; no test -e .profile")
	if after := f.snapshot("home/.m2", "home/.cache"); after != before {
		t.Errorf("the user's folders changed from\n%s\nto\n%s", before, after)
	}
	f.inTier(running, false, "no test -e ~/.m2/repository/later")
	f.write("home/.m2/repository/later", "user")
	running.refresher.last = time.Time{}
	f.inTier(running, false, "is ~/.m2/repository/later user")
}

func TestLayersShowNothingElseOfTheHomeFolder(t *testing.T) {
	f := newToolsFixture(t)
	search := "grep -rs " + token + " ~/.m2 ~/.cache ~/.cordon ~/secret"
	if out, _ := f.bare(search); strings.Count(out, token) != 3 {
		t.Fatalf("the control found %q", out)
	}
	// The second holds the store, where the overlay over the whole home folder is made.
	for _, spec := range []Spec{{Write: true}, {Write: true, Read: []string{f.top + "/home/.cordon"}}} {
		box := f.startLayered(spec)
		f.prepare("cd ~/.cache/pre-commit; cp patch1 new; mv new patch1")
		for _, write := range bothTiers {
			if out, _ := f.runAs(box, write, search+"; cat ~/.cache/pre-commit/db.db"); out != "old" {
				t.Errorf("%+v: %s", spec, out)
			}
		}
	}
}

func TestADenyRuleHoldsInALayer(t *testing.T) {
	for dir, real := range map[string]string{".m2/repository": "home/.m2/repository", ".cache/pip": "disk/pip"} {
		f := newToolsFixture(t)
		f.write(real+"/private/value", token)
		f.write(real+"/public", "open")
		f.prepare("ln -s $top/disk/pip ~/.cache/pip")
		read := "cd ~/" + dir + "; cat public private/value; cat <> private/value; ln private/value x; cat x; mv private/value y; cat y"
		workspace, err := OpenWorkspace(f.ws)
		f.must(err)
		workspace = workspace.WithRules([]policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: f.top + "/" + real + "/private"}})
		box := f.startLayered(Spec{Workspace: workspace, Write: true})
		for _, write := range bothTiers {
			if out, _ := f.runAs(box, write, read); strings.Contains(out, token) || !strings.HasPrefix(out, "open") {
				t.Errorf("%s: %s", dir, out)
			}
		}
		if out, _ := f.bare(read); strings.Count(out, token) != 4 {
			t.Errorf("the control found %q", out)
		}
	}
}

func TestAWriteGrantReachesTheRealToolFolder(t *testing.T) {
	f := newToolsFixture(t)
	f.succeed(f.start(Spec{Write: true, Writable: []string{f.top + "/home/.m2/repository"}}), "echo new > "+f.top+"/home/.m2/repository/a/jar")
	f.prepare("is ~/.m2/repository/a/jar new")
}

func TestLayersFollowFoldersThatWereMoved(t *testing.T) {
	f := newToolsFixture(t)
	f.write("disk/pyenv/versions/3/lib", "lib")
	f.write("disk/pyenv/bin/tool", "#!/bin/sh\necho ran")
	f.write("disk/cargo/registry/crate", "crate")
	f.prepare("cd; chmod +x ../disk/pyenv/bin/tool; mv .cache ../disk/cache; ln -s ../disk/cache .cache; ln -s ../disk/pyenv .pyenv")
	t.Setenv("PYENV_ROOT", "")
	t.Setenv("CARGO_HOME", f.top+"/disk/cargo")
	t.Setenv("PATH", f.top+"/home/.pyenv/bin:"+os.Getenv("PATH"))
	before := f.snapshot("disk")
	f.inTier(f.startLayered(Spec{}), false, `cd; tool; is .pyenv/versions/3/lib lib; is .cache/pre-commit/db.db old; is $CARGO_HOME/registry/crate crate
		touch .cache/other .pyenv/versions/3/new $CARGO_HOME/.package-cache $CARGO_HOME/registry/new; test -e ../disk/pyenv/versions/3/new`)
	if after := f.snapshot("disk"); after != before {
		t.Errorf("the user's folders changed from\n%s\nto\n%s", before, after)
	}
}

func TestALayerCountsAsScratch(t *testing.T) {
	f := newToolsFixture(t)
	f.prepare("head -c 4M /dev/zero > ~/.m2/repository/large")
	box := f.startLayered(Spec{Limits: Limits{Scratch: 2 << 20}})
	if _, result := f.run(box, "head -c 3M /dev/zero > ~/.m2/repository/more; sleep 60"); !strings.Contains(result.Limit, "scratch limit") {
		t.Errorf("%+v", result)
	}
}

func TestAReadersWritesToNodeModulesAreThrownAway(t *testing.T) {
	f := newToolsFixture(t)
	f.write("ws/node_modules/a/index.js", "code")
	f.write("ws/node_modules/.cache/kept", "old")
	const vite = "mkdir -p node_modules/.vite-temp/d; cd node_modules/.vite-temp; echo x > d/a; mv d/a b; is b x; echo new > ../.cache/kept; is ../a/index.js code"
	before := f.snapshot("ws")
	for _, write := range bothTiers {
		box := f.startLayered(Spec{Write: write})
		f.inTier(box, false, vite)
		for _, script := range []string{"echo x > node_modules/a/index.js", "mkdir node_modules/b", "mv node_modules/.vite-temp/b node_modules/a/index.js"} {
			if _, result := f.runAs(box, false, script); result.ExitCode == 0 || len(result.Refused) == 0 || result.Refused[0].Kind != "write" {
				t.Errorf("%s: %+v", script, result)
			}
		}
		if after := f.snapshot("ws"); after != before {
			t.Fatalf("the workspace changed from\n%s\nto\n%s", before, after)
		}
	}
	box := f.startLayered(Spec{Write: true})
	f.inTier(box, false, vite+"; no test -e ../b")
	f.inTier(box, true, "is node_modules/.cache/kept old; no test -e node_modules/.vite-temp; touch node_modules/b")
	f.inTier(box, false, "test -e node_modules/b")
	// The layer goes with the folder under it.
	f.inTier(box, true, "rm -r node_modules; mkdir -p node_modules/.vite-temp; touch node_modules/.vite-temp/a")
	before = f.snapshot("ws")
	_, result := f.runAs(box, false, "cd node_modules/.vite-temp; touch b; echo x > a; mv a c; rm a; chmod 700 .; mkdir ../.vite")
	if after := f.snapshot("ws"); after != before || len(result.Refused) == 0 || result.Refused[0].Kind != "write" {
		t.Errorf("%+v: the workspace went from\n%s\nto\n%s", result, before, after)
	}
}

func TestAThrowawayLayerOpensNoSecret(t *testing.T) {
	f := newToolsFixture(t)
	f.write("ws/node_modules/.cache/d/value", token)
	f.prepare("ln -s node_modules/.cache/d/value .env")
	const read = "cd node_modules/.cache; cat d/value; cat <> d/value; ln d/value x; mv d e; cat x e/value"
	if out, _ := f.run(f.startLayered(Spec{}), read); strings.Contains(out, token) {
		t.Error(out)
	}
	if out, _ := f.bare(read); !strings.Contains(out, token) {
		t.Errorf("the control found %q", out)
	}
}

func TestAViewDoesWithoutLayers(t *testing.T) {
	f := newToolsFixture(t)
	f.write("home/.tool-versions", "nodejs 22")
	f.write("state/cache/layers-v1", "not a folder")
	box := f.startPrivate(Spec{Cache: f.top + "/state/cache"})
	f.inTier(box, false, "is "+f.top+"/home/.m2/repository/a/jar old; is ~/.tool-versions 'nodejs 22'; is $PRE_COMMIT_HOME/db.db old")
	if finding := box.layersFinding(); finding.Status != "limit" {
		t.Errorf("%+v", finding)
	}
}
