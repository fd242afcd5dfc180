package run

import (
	"context"
	"errors"
	"testing"
)

func TestStoppedAskerLetsNobodyJumpTheQueue(t *testing.T) {
	var q approvalQueue
	leave, err := q.wait(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	for range 100 {
		if _, err := q.wait(stopped); !errors.Is(err, context.Canceled) {
			t.Fatalf("got to the head of the line while it was taken: %v", err)
		}
	}
	leave()
	_, err = q.wait(t.Context())
	if err != nil {
		t.Fatal(err)
	}
}
