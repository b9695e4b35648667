pub struct ParametricMl; pub struct RandomProbes;
