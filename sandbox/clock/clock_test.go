package clock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestStoppedTimeDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		zero = time.Now() // The bubble has a time of its own.
		late, began := errors.New("late"), time.Now()
		ctx, cancel := WithTimeout(t.Context(), time.Minute, late)
		defer cancel()
		time.Sleep(20 * time.Second)
		first, second := Stop(), Stop()
		time.Sleep(time.Hour)
		first()
		time.Sleep(time.Hour)
		second()
		<-ctx.Done()
		if took := time.Since(began); took != 2*time.Hour+time.Minute || !errors.Is(context.Cause(ctx), late) || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Errorf("ended after %v with %v", took, context.Cause(ctx))
		}
	})
}
