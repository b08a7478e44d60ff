"""How the baselines that must first learn do so: bc, rrl and ctf."""
