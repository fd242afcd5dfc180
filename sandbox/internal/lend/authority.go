package lend

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/netip"
	"time"
)

const (
	// clockSkew allows for an engine in a virtual machine.
	clockSkew = 24 * time.Hour
	validity  = 360 * 24 * time.Hour
)

// issue makes an authority that is valid for the hosts alone, and a certificate for each of them.
func issue(hosts []string) (*x509.Certificate, map[string]tls.Certificate, error) {
	authority, err := sign(authorityFor(hosts), nil)
	if err != nil {
		return nil, nil, err
	}
	certificates := map[string]tls.Certificate{}
	for _, host := range hosts {
		// It has no common name, which some libraries would hold against the constraints.
		leaf := &x509.Certificate{
			Subject:  pkix.Name{Organization: []string{"Cordon"}},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		leaf.DNSNames, leaf.IPAddresses = namesOf(host)
		if certificates[host], err = sign(leaf, &authority); err != nil {
			return nil, nil, err
		}
	}
	return authority.Leaf, certificates, nil
}

// namesOf returns what a host's certificate is valid for. Through a proxy, npm takes every address for "localhost".
func namesOf(host string) ([]string, []net.IP) {
	switch addr, err := netip.ParseAddr(host); {
	case err != nil:
		return []string{host}, nil
	case addr.IsLoopback():
		return []string{"localhost"}, []net.IP{addr.AsSlice()}
	default:
		return nil, []net.IP{addr.AsSlice()}
	}
}

func authorityFor(hosts []string) *x509.Certificate {
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Cordon lent keys " + rand.Text()[:8]},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign, PermittedDNSDomainsCritical: true,
	}
	for _, host := range hosts {
		names, ips := namesOf(host)
		c.PermittedDNSDomains = append(c.PermittedDNSDomains, names...)
		for _, ip := range ips {
			c.PermittedIPRanges = append(c.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
		}
	}
	// A kind of name that has no constraint would be allowed whole.
	if c.PermittedDNSDomains == nil {
		c.PermittedDNSDomains = []string{"invalid"}
	}
	if c.PermittedIPRanges == nil {
		c.PermittedIPRanges = []*net.IPNet{{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(32, 32)}}
	}
	return c
}

// sign gives a template a new key. With no parent, that key signs.
func sign(template *x509.Certificate, parent *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), time.Now().Add(validity)
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
