from lab.fixtures import fresh, guest, guests

__all__ = ["fresh", "guest", "guests"]
