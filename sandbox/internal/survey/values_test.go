package survey

import (
	"slices"
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	const file = `API_KEY=sk-abc123456
export QUOTED="two words here 1" # note
PASSWORD='hunter2'
OTHER=a1b2c3d4e5 # note
DATABASE_URL=postgres://app:s3cr3tpw@db/app
  "private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----END PRIVATE KEY-----\n",
b3BlbnNzaC1rZXktdjEAAAAA==
NODE_ENV=production
PORT=8080
HOST=127.0.0.1
SITE=https://example.com/app
DATA=/var/lib/app
`
	want := []string{
		"sk-abc123456", "two words here 1", "hunter2", "a1b2c3d4e5", "s3cr3tpw", "postgres://app:s3cr3tpw@db/app",
		"MIIEvQIBADANBgkq", "b3BlbnNzaC1rZXktdjEAAAAA",
	}
	for _, text := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n\r\n")} {
		if got := values([]byte(text)); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

func TestCredentialsInGitConfiguration(t *testing.T) {
	got := credentials("url = https://x:ghp_0123456789@host/r\nurl = ssh://gituser@host/r\nextraheader = AUTHORIZATION: basic eC1hY2Nlc3M=\n")
	if !slices.Equal(got, []string{"ghp_0123456789", "eC1hY2Nlc3M="}) {
		t.Errorf("got %q", got)
	}
}
