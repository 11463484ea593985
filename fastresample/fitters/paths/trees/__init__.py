"""Internal: trees and forests."""
