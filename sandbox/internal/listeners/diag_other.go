//go:build !linux

package listeners

import (
	"errors"
	"net/netip"
)

func askKernel() (map[uint64]netip.AddrPort, error) { return nil, errors.ErrUnsupported }
