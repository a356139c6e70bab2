// Package sasl implements both sides of DIGEST-MD5 (RFC 2831), with which a
// Hadoop client proves that it holds a token without sending its password.
//
// Only the quality of protection "auth" is spoken: what follows the exchange is
// neither signed nor encrypted.
package sasl

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// Mechanism is the name under which the exchange is offered.
const Mechanism = "DIGEST-MD5"

// ErrMismatch means that the two sides hold different passwords.
var ErrMismatch = errors.New("the token's password does not match")

const (
	qop      = "auth"
	firstUse = "00000001"
	// The RFC allows 4096. Hadoop's user name is a whole token identifier.
	maxMessageBytes = 16 << 10
)

// exchange holds everything that the two proofs are computed from.
type exchange struct {
	user, realm, password string
	nonce, clientNonce    string
	uri, authzid          string
}

func (e exchange) clientProof() string { return e.proof("AUTHENTICATE:") }
func (e exchange) serverProof() string { return e.proof(":") }

func (e exchange) proof(method string) string {
	secret := md5.Sum([]byte(e.user + ":" + e.realm + ":" + e.password))
	session := string(secret[:]) + ":" + e.nonce + ":" + e.clientNonce
	if e.authzid != "" {
		session += ":" + e.authzid
	}
	return digest(digest(session), e.nonce, firstUse, e.clientNonce, qop, digest(method+e.uri))
}

func digest(parts ...string) string {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return hex.EncodeToString(sum[:])
}

// asText is how Hadoop makes a user name of an identifier, and a password of a MAC.
func asText(b []byte) string { return base64.StdEncoding.EncodeToString(b) }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(s string) string { return `"` + escaper.Replace(s) + `"` }

// parse reads a list of name=value directives, whose values may be quoted.
func parse(message []byte) (map[string]string, error) {
	const space = " \t\r\n"
	if len(message) > maxMessageBytes {
		return nil, fmt.Errorf("a %s message of %d bytes is over the limit of %d", Mechanism, len(message), maxMessageBytes)
	}
	directives := map[string]string{}
	for rest := string(message); ; {
		if rest = strings.TrimLeft(rest, space+","); rest == "" {
			return directives, nil
		}
		name, tail, ok := strings.Cut(rest, "=")
		name = strings.ToLower(strings.TrimRight(name, space))
		var value string
		if tail = strings.TrimLeft(tail, space); strings.HasPrefix(tail, `"`) {
			value, rest, ok = unquote(tail)
		} else {
			value, rest, _ = strings.Cut(tail, ",")
			value = strings.TrimRight(value, space)
		}
		// A server may offer several realms; any of them will do.
		if _, repeated := directives[name]; !ok || repeated && name != "realm" {
			return nil, fmt.Errorf("malformed %s message at the directive %.40q", Mechanism, name)
		}
		directives[name] = value
	}
}

func unquote(s string) (value, rest string, ok bool) {
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '"':
			return b.String(), s[i+1:], true
		case s[i] == '\\' && i+1 < len(s):
			i++
		}
		b.WriteByte(s[i])
	}
	return "", "", false
}
