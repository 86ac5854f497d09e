// In the manner of ulam: varying slopes, a Gaussian process, and imputation
functions{
    vector merge_missing( array[] int miss_indexes , vector x_obs , vector x_miss ) {
        int N = dims(x_obs)[1];
        int N_miss = dims(x_miss)[1];
        vector[N] merged;
        merged = x_obs;
        for ( i in 1:N_miss )
            merged[ miss_indexes[i] ] = x_miss[i];
        return merged;
    }
    matrix cov_GPL2(matrix x, real sq_alpha, real sq_rho, real delta) {
        int N = dims(x)[1];
        matrix[N, N] K;
        for (i in 1:(N-1)) {
          K[i, i] = sq_alpha + delta;
          for (j in (i + 1):N) {
            K[i, j] = sq_alpha * exp(-sq_rho * square(x[i,j]) );
            K[j, i] = K[i, j];
          }
        }
        K[N, N] = sq_alpha + delta;
        return K;
    }
}
data{
    vector[300] Y;
    vector[300] Z_1_2;
    array[300] int J_1;
    matrix[4,4] Dmat;
    array[2] int missidx;
}
parameters{
    vector[4] b_cafe;
    vector[4] a_cafe;
    real a;
    real b;
    vector<lower=0>[2] sigma_cafe;
    real<lower=0> sigma;
    corr_matrix[2] Rho;
    real<lower=0> rhosq;
    vector[4] k;
    vector[2] x_impute;
}
model{
    vector[300] mu;
    vector[300] x_merge;
    matrix[4,4] SIGMA;
    Rho ~ lkj_corr( 2 );
    sigma ~ exponential( 1 );
    sigma_cafe ~ exponential( 1 );
    rhosq ~ exponential( 0.5 );
    b ~ normal( -1 , 0.5 );
    a ~ normal( 5 , 2 );
    SIGMA = cov_GPL2(Dmat, 1, rhosq, 0.01);
    k ~ multi_normal( rep_vector(0,4) , SIGMA );
    {
    array[4] vector[2] YY;
    vector[2] MU;
    MU = [ a , b ]';
    for ( j in 1:4 ) YY[j] = [ a_cafe[j] , b_cafe[j] ]';
    YY ~ multi_normal( MU , quad_form_diag(Rho , sigma_cafe) );
    }
    x_merge = merge_missing(missidx, to_vector(Z_1_2), x_impute);
    x_merge ~ normal( 0 , 1 );
    for ( i in 1:300 ) {
        mu[i] = a_cafe[J_1[i]] + k[J_1[i]] + b_cafe[J_1[i]] * x_merge[i];
    }
    Y ~ normal( mu , sigma );
}
generated quantities{
    vector[300] log_lik;
    for ( i in 1:300 ) log_lik[i] = normal_lpdf( Y[i] | a_cafe[J_1[i]] , sigma );
}
