package column

import (
	"bytes"
	"errors"
	"net/netip"

	"github.com/terasort/terasort/sortengine/key"
)

var errNotAddress = errors.New("is not an IP address")

// maxAddressSize bounds the copy of a value: an IPv6 address, with a zone or a prefix length.
const maxAddressSize = 128

// appendAddress appends the key of an IP address, which may have a prefix length:
//
//	| bits in the address: 1 | address: 4 or 16 | prefix length: 1 | zone, as a text |
func appendAddress(dst, value []byte) ([]byte, error) {
	if len(value) > maxAddressSize {
		return dst, errNotAddress
	}
	var address netip.Addr
	var prefixLength int
	if bytes.IndexByte(value, '/') >= 0 {
		prefix, _ := netip.ParsePrefix(string(value))
		address = prefix.Addr()
		prefixLength = prefix.Bits()
	} else {
		address, _ = netip.ParseAddr(string(value))
		prefixLength = address.BitLen()
	}
	if !address.IsValid() {
		return dst, errNotAddress
	}
	octets := address.As16()
	dst = append(append(dst, byte(address.BitLen())), octets[len(octets)-address.BitLen()/8:]...)
	return key.String(append(dst, byte(prefixLength)), address.Zone()), nil
}

// findAddressKeyLength is the inverse of appendAddress, for a key that is not empty.
func findAddressKeyLength(key []byte, isDescending bool) int {
	bitCount := key[0]
	if isDescending {
		bitCount = ^bitCount
	}
	zoneStart := min(len(key), 2+int(bitCount)/8)
	return zoneStart + FindTextKeyLength(key[zoneStart:], isDescending)
}
